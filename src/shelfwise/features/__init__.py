"""Point-in-time features of each candidate, for training and serving alike. Ages are in horizons."""
