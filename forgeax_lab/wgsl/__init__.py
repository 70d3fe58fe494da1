"""A small WGSL front end: it reads a shader whole, reflects it, and rewrites it by passes over one tree."""
