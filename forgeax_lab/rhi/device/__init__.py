"""Adapters, devices and sessions."""
