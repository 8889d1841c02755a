"""One job from top to bottom. `running.py` is its outline, and `training.py` that of a job with a source."""
