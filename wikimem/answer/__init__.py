"""What an LLM does with the notes: cited answers, and triples for the graph."""
