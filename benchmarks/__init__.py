"""Measurements of wikimem. Run each from the repository root: `python -m benchmarks.NAME`."""
