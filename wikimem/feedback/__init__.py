"""Learns from use: records which pages helped, and lets that guide later searches."""
