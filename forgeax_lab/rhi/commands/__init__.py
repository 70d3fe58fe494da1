"""Encoders, passes, the queue, and reading back."""
