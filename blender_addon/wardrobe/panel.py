"""The selected person's Outfit sub-panel, and its menus of kinds."""

from typing import ClassVar

from bpy.types import Context, Menu, Object, Panel, UILayout

from bodycast_core.options import WORN as KIND_OPTIONS

from ..jobs import runner
from ..person import cloth, outfit
from ..person.operators import selected_rig
from ..person.parts import shows_scan
from ..pins.record import FitRecord
from ..ui.properties import REQUEST_OPTIONS
from ..ui.widgets import SidebarPanel
from .operators import TOPIC, kind_of, kinds_of

_GARMENT = "bodycast_garment"  # the context's pointer to the garment whose menu is open
_LACKING = {"hair": "bald", "collar": ""}  # a dress or a coat may have a collar to take away


class BODYCAST_PT_outfit(SidebarPanel, Panel):
    bl_label = "Outfit"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 30
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return not shows_scan(selected_rig(context))

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, selected_rig(context)
        column = layout.column(align=True)
        for garment in outfit.worn_by(rig):
            _draw_garment(column.row(align=True), garment)
        runner.draw(layout, context, TOPIC)
        record = FitRecord.of(rig)
        if record and record.fields["kind"] == "avatar" and "parsing_png" in record.fields:
            row = layout.row(align=True)
            row.menu("BODYCAST_MT_add_part")
            row.operator("bodycast.paint_parsing", icon="BRUSH_DATA")
        layout.operator("bodycast.dress", text="Dress in Selected", icon="MOD_CLOTH")


def _draw_garment(row: UILayout, garment: Object) -> None:
    worn, is_off = garment[outfit.WORN], garment.hide_render or not garment.visible_get()

    def button(operator: str, icon: str, **values: bool) -> None:
        is_on = values.get("enable") is False
        arguments = row.operator(f"bodycast.{operator}", text="", icon=icon, depress=is_on)
        for name, value in {"part": garment.name, **values}.items():
            setattr(arguments, name, value)

    button("hide_part", "HIDE_ON" if is_off else "HIDE_OFF", hide=not is_off)
    title, field = worn["name"][:1].upper() + worn["name"][1:], row.row(align=True)
    field.active = not is_off
    if chosen := kind_of(garment):
        field.context_pointer_set(_GARMENT, garment)
        text = title if chosen[0] == "legwear" else f"{title}: {chosen[1]}"
        field.menu("BODYCAST_MT_kinds", text=text, translate=False)
    else:
        field.label(text=f"  {title}", translate=False)
    if worn["label"] in cloth.HANGING_LABELS:
        button("make_cloth", "MOD_CLOTH", enable=not cloth.cloth_of(garment))
    if worn["label"]:
        button("recolour_part", "COLOR")
    button("remove_part", "X")


class BODYCAST_MT_kinds(Menu):
    """Change this part's kind, by a rebuild"""

    bl_label = "Kind"

    def draw(self, context: Context) -> None:
        garment = getattr(context, _GARMENT, None)
        if garment and (chosen := kind_of(garment)):
            _draw_kinds(self.layout, chosen[0], without=chosen[1])


class BODYCAST_MT_add_part(Menu):
    """Give the avatar a part that it lacks, by a rebuild"""

    bl_label = "Add Part"

    def draw(self, context: Context) -> None:
        present = kinds_of(selected_rig(context))
        row = self.layout.row()
        for name in (each for each in KIND_OPTIONS if each not in present):
            column = row.column()
            column.label(text=name.title())
            _draw_kinds(column, name, without=_LACKING.get(name, "none"))
        if len(present) == len(KIND_OPTIONS):
            row.label(text="The avatar has every part")


def _draw_kinds(layout: UILayout, name: str, without: str) -> None:
    layout.operator_context = "INVOKE_DEFAULT"
    for kind in REQUEST_OPTIONS[name].choices:
        if kind != without:
            button = layout.operator("bodycast.change_kind", text=kind.title())
            button.part, button.kind = name.upper(), kind.upper()
