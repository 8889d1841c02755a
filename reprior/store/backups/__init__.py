"""A whole installation in one file, whichever database and storage it has."""
