"""Plain data that every layer shares: errors, flags, formats, limits, caps, descriptors and opcodes."""
