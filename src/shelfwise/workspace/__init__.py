"""The Python API: a thin front to everything below."""
