"""One job from top to bottom. It starts in `running.py`, and `fitting.py` is the outline of one that trains."""
