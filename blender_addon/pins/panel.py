"""The selected person's sub-panel for correcting their fit."""

from collections.abc import Iterable
from typing import ClassVar

from bpy.types import Context, Panel, UILayout

from ..backend.session import session
from ..ui.widgets import SidebarPanel, paragraph
from . import overlay
from .operators import active_record
from .record import FitRecord

_HINT = "Drag a pin where it belongs. Ctrl-click switches it off."


class BODYCAST_PT_pins(SidebarPanel, Panel):
    bl_label = "Correct the Fit"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 10
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return isinstance(overlay.pinned(context), FitRecord)

    def draw_header_preset(self, context: Context) -> None:
        """Mark a fit that needs attention, since the panel starts folded."""
        record = active_record(context)
        if record.warnings or record.fields["is_stale"]:
            self.layout.label(icon="ERROR")

    def draw(self, context: Context) -> None:
        record, layout = active_record(context), self.layout
        draw_warnings(layout, context, record.warnings)
        if obstacle := record.obstacle():
            paragraph(layout, context, obstacle)
            return
        is_shown = overlay.is_shown(context)
        row = layout.row(align=True)
        row.operator("bodycast.show_pins", icon="PINNED", depress=is_shown)
        row.operator("bodycast.paint_mask", icon="BRUSH_DATA")
        if is_shown:
            draw_pin_tools(layout, context, _HINT)
        kind = record.fields["kind"]
        if record.fields["is_stale"]:
            paragraph(layout, context, f"The {kind} was made before these corrections.")
            rebuild = layout.operator("bodycast.rebuild", text=f"Rebuild {kind.title()}")
            rebuild.kind = kind.upper()
        else:
            layout.operator_menu_enum("bodycast.rebuild", "kind", text="Rebuild As")


def draw_warnings(layout: UILayout, context: Context, warnings: Iterable[str]) -> None:
    for warning in warnings:
        if not (session.notice and warning in session.notice.text):  # which shows above
            paragraph(layout.box(), context, warning, "ERROR")


def draw_pin_tools(layout: UILayout, context: Context, hint: str) -> None:
    paragraph(layout, context, f"{hint} Green is the person's left, and blue their right.")
    row = layout.row(align=True)
    row.operator_menu_enum("bodycast.swap_sides", "part", text="Swap Sides")
    row.operator("bodycast.reset_pins")
