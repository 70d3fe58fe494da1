"""What a shader means: scopes, types, constants, uniformity, and what can be proven of indices and loops."""
