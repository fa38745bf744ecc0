"""Pieces of interface that the features share: widgets, properties and the 3D view."""
