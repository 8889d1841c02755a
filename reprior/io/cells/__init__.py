"""Read the cells of one column as numbers, names, dates or vectors."""
