"""Thin commands over the Python API, and their rendering."""
