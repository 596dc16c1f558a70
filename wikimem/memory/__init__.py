"""What an agent keeps: facts, conversations, experience, and what is learned from use."""
