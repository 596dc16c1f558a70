"""Trains facts into a LoRA adapter of a language model."""
