"""Which classes a file's labels stand for, and what else in it gives them away."""
