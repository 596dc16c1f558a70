"""Deciding whether a statement repeats, changes or adds to the facts that are stored."""
