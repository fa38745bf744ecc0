"""The files that a result becomes."""

from .folder import write_folder
from .gltf import scan_glb, skinned_glbs
from .preview import preview, render_overlay, render_view

__all__ = ["preview", "render_overlay", "render_view", "scan_glb", "skinned_glbs", "write_folder"]
