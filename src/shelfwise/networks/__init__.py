"""Neural networks as arrays, run by kernels. Only training needs torch."""
