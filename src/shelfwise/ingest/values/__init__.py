"""Cells as people write them, turned into ids, numbers, times, flags and labels, a column at a time."""
