"""Scorers, which give each candidate its heads, and the value that orders candidates."""
