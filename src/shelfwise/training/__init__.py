"""Turning a log into examples, and examples into a model."""
