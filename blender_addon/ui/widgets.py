"""Pieces of interface that several panels draw."""

import textwrap
import traceback
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
from bpy.types import Context, UILayout

from bodycast_core.errors import BodycastError

from .viewport import TAB

_CHARACTER_PIXELS = 6.2
_BUTTON_PIXELS = 28
_MARGIN_PIXELS = 85  # the panel's and a box's edges, an icon and the sidebar's tabs


class SidebarPanel:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB


@dataclass(frozen=True)
class Notice:
    """A message for the user."""

    text: str
    is_error: bool = False
    is_warning: bool = False

    @staticmethod
    def of_error(error: Exception) -> "Notice":
        """Word an error for the user. An unexpected one's traceback goes to the console."""
        if isinstance(error, BodycastError):
            return Notice(str(error), is_error=True)
        traceback.print_exception(error)
        return Notice(f"Unexpected error ({type(error).__name__}: {error}).", is_error=True)


def redraw_panels() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) == ("VIEW_3D", "UI") or area.type == "PREFERENCES":
                    region.tag_redraw()


def paragraph(
    layout: UILayout, context: Context, text: str, icon: str = "INFO", buttons: int = 0
) -> None:
    """Draw text wrapped to the region's width, less that of any icon buttons."""
    pixels = context.region.width / (context.preferences.system.ui_scale or 1)
    pixels -= buttons * _BUTTON_PIXELS
    width = max(12, int((pixels - _MARGIN_PIXELS) / _CHARACTER_PIXELS))
    column = layout.column(align=True)
    column.scale_y = 0.85
    parts = (textwrap.wrap(part, width, break_on_hyphens=False) for part in text.splitlines())
    for number, line in enumerate(line for part in parts for line in part):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


def draw_notices(
    layout: UILayout, context: Context, notices: Sequence[Notice], buttons: int = 0
) -> UILayout:
    """Draw messages in a box. Gives its row, for any buttons to be added."""
    row = layout.box().row()
    column = row.column()
    for notice in notices:
        icon = "ERROR" if notice.is_error or notice.is_warning else "INFO"
        paragraph(column, context, notice.text, icon, buttons)
    return row
