"""Bodies, poses, skin and hair."""
