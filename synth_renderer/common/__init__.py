"""Plain numpy helpers: random numbers, meshes, images and a rasterizer."""
