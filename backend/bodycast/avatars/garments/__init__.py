"""Garments that need geometry of their own: skirts, and their hems."""
