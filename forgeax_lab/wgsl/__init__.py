"""Reading WGSL: reflection, memory layout as numpy sees it, and rewriting that keeps line numbers."""
