"""Describing an object once and rendering it as text or HTML; plots; the canvas."""
