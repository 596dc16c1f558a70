"""Looking at a vault: one page, its links, its faults, and the whole graph."""
