"""Choose target rows to label, and estimate from those labels whatever has shifted."""
