"""Finding the vectors with the greatest dot product: here, in an embedded index, or in Qdrant."""
