"""Models that fit weighted rows and score new ones."""
