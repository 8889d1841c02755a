"""Bytes in, one typed `Dataset` out."""
