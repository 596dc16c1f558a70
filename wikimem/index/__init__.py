"""Keeps the store in step with the files."""
