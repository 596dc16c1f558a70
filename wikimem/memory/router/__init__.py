"""Decides whether a new statement repeats a stored fact, changes it, or is new."""
