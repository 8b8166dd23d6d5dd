"""A workspace on disk: its config, its store brought up to date, and its models."""
