"""`consolidate`: extracts facts from turns, sums up, merges and fades."""
