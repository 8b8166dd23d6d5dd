"""Judging models on held-out periods."""
