"""Gram matrices, mean matching, and the solvers that they share with the estimators."""
