"""The slow pass over memory that `consolidate` makes."""
