"""Facts: what `remember` writes, and how they are listed, forgotten and restored."""
