"""Handles, lifetimes, encoders and the queue: all validation, once, for every backend."""
