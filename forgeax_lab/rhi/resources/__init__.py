"""What owns memory: buffers, textures, query sets and acceleration structures."""
