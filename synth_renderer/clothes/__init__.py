"""Garments: their cut, their fit on a body, and their fabric."""
