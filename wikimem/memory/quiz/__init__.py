"""Turns a statement into questions that it answers, with no LLM."""
