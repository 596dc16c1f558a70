"""What an agent keeps: facts, conversations and experience, and how they rank in a search."""
