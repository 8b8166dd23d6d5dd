"""The last stages: which rows are possible, which make the page, and why each item is on it."""
