"""A question to seeds, a neighbourhood, scores and routes."""
