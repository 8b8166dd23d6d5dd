"""Training the generator and the sequential ranker. No other package imports torch."""
