"""One job from top to bottom. `running.py` is the outline."""
