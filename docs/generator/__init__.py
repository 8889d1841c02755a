"""Writes the manual's reference as Markdown, from the models, routes, commands and docstrings of the code."""
