"""From front and back maps to a textured mesh. docs/scan.md explains the method."""

from .meshing import make_scan, mesh_maps

__all__ = ["make_scan", "mesh_maps"]
