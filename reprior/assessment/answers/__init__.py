"""A job's `Answer`, with a module for each kind of evidence that it can rest on."""
