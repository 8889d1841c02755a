"""Estimates from a few labelled rows that were drawn with known chances, on arrays alone."""
