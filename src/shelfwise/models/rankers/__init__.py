"""Models that score candidates beside the trees."""
