"""Turning a 3D view toward a person, and opening its sidebar."""

from collections.abc import Callable
from contextlib import suppress

import bpy
from bpy.types import Area, Context, Region, Window

TAB = "Bodycast"
_TRIES, _TRY_SECONDS = 20, 0.1
_FRAME_SHARE = 0.88
_ZERO_ZOOM = 50 * 2**0.5  # a camera's frame grows with the square of this plus the zoom


def open_sidebar(area: Area) -> None:
    """Show the Bodycast tab. A sidebar learns of its tabs only when it is drawn."""

    def choose_tab(area: Area) -> bool:
        region = _region(area, "UI")
        with suppress(TypeError, AttributeError):
            region.active_panel_category = TAB
        region.tag_redraw()
        return region.active_panel_category == TAB

    area.spaces.active.show_region_ui = True
    soon(area, choose_tab)


def fit_image(area: Area) -> None:
    """Let an Image Editor that was just opened show the whole of its image."""

    def fit(area: Area) -> bool:
        with bpy.context.temp_override(area=area, region=_region(area, "WINDOW")):
            return bpy.ops.image.view_all.poll() and bool(bpy.ops.image.view_all(fit_view=True))

    soon(area, fit)


def soon(area: Area, attempt: Callable[[Area], bool]) -> None:
    """Try a few times after the next redraw, while the area is still there and of its type."""
    identity, tries = (area.as_pointer(), area.type), iter(range(_TRIES))

    def turn() -> float | None:
        for window in bpy.context.window_manager.windows:
            for each in window.screen.areas:
                if (each.as_pointer(), each.type) == identity and next(tries, None) is not None:
                    with bpy.context.temp_override(window=window):
                        return None if attempt(each) else _TRY_SECONDS
        return None

    bpy.app.timers.register(turn, first_interval=_TRY_SECONDS)


def _region(area: Area, kind: str) -> Region:
    return next(region for region in area.regions if region.type == kind)


def own_view(context: Context) -> Area | None:
    """The 3D view that an operator was called from, if it was."""
    return context.area if context.area and context.area.type == "VIEW_3D" else None


def largest_view(window: Window | None) -> Area | None:
    views = [area for area in window.screen.areas if area.type == "VIEW_3D"] if window else []
    return max(views, key=lambda area: area.width * area.height, default=None)


def enter_camera(view: Area) -> None:
    """Look through the scene's camera, with its frame filling the view below its headers."""
    region = view.spaces.active.region_3d
    region.view_perspective = "CAMERA"
    with bpy.context.temp_override(area=view, region=_region(view, "WINDOW")):
        if bpy.ops.view3d.view_center_camera.poll():
            bpy.ops.view3d.view_center_camera()
            root = _FRAME_SHARE**0.5 * (_ZERO_ZOOM + region.view_camera_zoom)
            region.view_camera_zoom = root - _ZERO_ZOOM


def show_textures(view: Area) -> None:
    """Solid shading shows an avatar grey and dim by default. A user's other choices stay."""
    shading = view.spaces.active.shading
    if shading.type == "SOLID" and shading.color_type == "MATERIAL":
        shading.color_type = "TEXTURE"
        if (shading.light, shading.studio_light) == ("STUDIO", "Default"):
            shading.studio_light = "paint.sl"  # Blender's own, which keeps a texture's colours
