"""One router for each resource. A route's docstring is its description in /docs and in the manual's reference."""
