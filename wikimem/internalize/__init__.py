"""Trains stable facts into a LoRA adapter of a local language model."""
