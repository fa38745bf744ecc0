"""Bodycast: from one photo to a rigged, textured body."""
