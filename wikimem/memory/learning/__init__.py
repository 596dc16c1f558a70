"""What feedback teaches the graph."""
