"""Triangle meshes, their vertex layout, and the matrices that place them."""
