"""The files that a result becomes."""

from .folder import write_folder
from .gltf import skinned_glbs
from .preview import preview, render_overlay, render_view

__all__ = ["preview", "render_overlay", "render_view", "skinned_glbs", "write_folder"]
