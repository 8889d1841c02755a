"""Read the cells of one column as numbers or as names."""
