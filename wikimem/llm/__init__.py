"""Reaching OpenAI-compatible endpoints."""
