"""What every layer shares: errors, the event and catalog vocabulary, arrays and files."""
