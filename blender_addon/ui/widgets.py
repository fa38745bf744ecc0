"""Pieces of interface that several panels draw."""

import textwrap

import bpy
from bpy.types import Context, UILayout

_CHARACTER_PIXELS = 6.2
_BUTTON_PIXELS = 28
_MARGIN_PIXELS = 85  # the panel's and a box's edges, an icon and the sidebar's tabs


def redraw_panels() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) == ("VIEW_3D", "UI") or area.type == "PREFERENCES":
                    region.tag_redraw()


def paragraph(
    layout: UILayout, context: Context, text: str, icon: str = "INFO", buttons: int = 0
) -> None:
    """Text wrapped to the region's width, less that of any icon buttons. A label is cut short."""
    pixels = context.region.width / (context.preferences.system.ui_scale or 1)
    pixels -= buttons * _BUTTON_PIXELS
    width = max(12, int((pixels - _MARGIN_PIXELS) / _CHARACTER_PIXELS))
    column = layout.column(align=True)
    column.scale_y = 0.85
    parts = (textwrap.wrap(part, width, break_on_hyphens=False) for part in text.splitlines())
    for number, line in enumerate(line for part in parts for line in part):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
