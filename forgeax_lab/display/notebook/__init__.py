"""Living in IPython: following its cells, letting go of what they leave behind, and `%%wgsl`."""
