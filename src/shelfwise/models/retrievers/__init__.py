"""Models that find candidates, and whose scores the trees learn from."""
