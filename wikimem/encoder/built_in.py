"""The names of the built-in encoders, and of one that is served."""

ENGLISH = "all-MiniLM-L6-v2"
"""The built-in encoder for English vaults."""
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
"""The built-in encoder for all others."""
ENDPOINT = "endpoint:"
"""The prefix of a name that means a model on the user's server."""
