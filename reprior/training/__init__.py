"""Folds, cross-fitting, ensembles, checkpoints and progress."""
