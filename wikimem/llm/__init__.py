"""All that needs a language model: the client, written answers and extracted triples."""
