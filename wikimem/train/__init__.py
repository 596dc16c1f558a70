"""Synthetic questions, training loops, partitioning and the boundary exchange."""
