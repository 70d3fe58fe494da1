"""Programs in wgpu-py's style. Each takes the library, a device and a canvas, and knows no more about them."""
