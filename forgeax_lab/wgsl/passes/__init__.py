"""Rewrites of a shader, one to a file. Each is a function of a `Editor`."""
