"""Learners for several source domains and a handful of labelled target rows."""
