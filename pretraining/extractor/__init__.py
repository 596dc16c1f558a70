"""Tunes the extractor of facts."""
