"""Correcting a fit by hand: pins over the photo, the painted mask, and rebuilding."""
