"""Ray queries in compute shaders: the arena that holds the structures, their builder, and the traversal."""
