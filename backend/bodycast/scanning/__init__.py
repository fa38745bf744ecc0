"""The scan stage: front and back maps, and their textured mesh. See docs/research/scan.md."""

from .meshing import make_scan, mesh_maps

__all__ = ["make_scan", "mesh_maps"]
