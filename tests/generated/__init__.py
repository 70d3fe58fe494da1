"""Seeded WGSL programs whose results the spec defines exactly, and the means to hold a device to those results."""
