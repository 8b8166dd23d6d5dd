"""Measurements behind docs/performance.md. Each module runs with `python -m`."""
