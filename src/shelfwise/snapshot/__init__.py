"""What the engine reads: histories, item statistics and neighbours as of one moment, built from the store."""
