"""Meshes and pictures: rasterizing, Laplacians, distance transforms and colour fills."""
