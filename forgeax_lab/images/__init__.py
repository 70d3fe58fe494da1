"""Textures as arrays of texels, and as image files."""
