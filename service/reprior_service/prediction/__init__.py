"""Serving models from their artifacts."""
