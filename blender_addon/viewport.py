"""Turning a 3D view toward a new person."""

import bpy
from bpy.types import Area, Window


def largest_view(window: Window) -> Area | None:
    views = [area for area in window.screen.areas if area.type == "VIEW_3D"]
    return max(views, key=lambda area: area.width * area.height, default=None)


def enter_camera(view: Area) -> None:
    """Look through the scene's camera, with its frame filling the view."""
    view.spaces.active.region_3d.view_perspective = "CAMERA"
    region = next(region for region in view.regions if region.type == "WINDOW")
    with bpy.context.temp_override(area=view, region=region):
        if bpy.ops.view3d.view_center_camera.poll():
            bpy.ops.view3d.view_center_camera()


def show_textures(view: Area) -> None:
    """Solid shading shows an avatar grey by default. Any other choice of the user's stays."""
    shading = view.spaces.active.shading
    if shading.type == "SOLID" and shading.color_type == "MATERIAL":
        shading.color_type = "TEXTURE"
