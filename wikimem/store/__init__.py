"""The cache and the checkpoints on disk."""
