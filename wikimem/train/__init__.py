"""`wikimem train`: synthetic questions, training loops, and distribution over processes."""
