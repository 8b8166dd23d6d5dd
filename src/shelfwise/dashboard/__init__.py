"""The dashboard: it signs in, calls the Python API, and fills templates."""
