"""`consolidate`: extracts facts from turns, writes summaries, and merges and fades facts."""
