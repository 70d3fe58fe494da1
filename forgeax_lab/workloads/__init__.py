"""Whole programs on the lab."""
