"""Learners for labels that have an order."""
