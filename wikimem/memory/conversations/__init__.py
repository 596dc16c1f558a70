"""Conversations: what `log` writes, and how turns are found again."""
