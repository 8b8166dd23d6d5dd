"""The HTTP edge: check who is calling, parse, call, answer."""
