"""Textures as arrays of texels."""
