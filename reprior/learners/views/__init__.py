"""The forms in which models see the rows: prepared columns, pixels, embeddings."""
