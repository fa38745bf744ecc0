"""Rotations, cameras and meshes, in NumPy alone."""
