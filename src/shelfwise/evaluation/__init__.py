"""Held-out periods, metrics and statistics: pure functions of data."""
