"""Frame tapes: capture, the file, and replay through the public RHI."""
