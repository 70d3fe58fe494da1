"""Ordinary mistakes. Each function makes one, expects its error at that very line or a right result, and returns."""
