"""One reader for each file format. Each gives a Sheet of cells and knows nothing of their meaning."""
