"""One model of how a target differs from its source. Its posterior gives every figure and its interval.

docs/model.md states the model.
"""
