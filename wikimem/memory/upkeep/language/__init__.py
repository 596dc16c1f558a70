"""Reading chat without an LLM: its lasting statements and its topics, in English and Chinese."""
