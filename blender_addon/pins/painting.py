"""Painting a person's mask or parsing in the Image Editor, with the photo showing through it.

Each is an image only while it is painted. What counts is the record's, so that undo is exact.
"""

from dataclasses import dataclass
from typing import ClassVar

import bpy
from bpy.types import Context, Image, Operator, Panel, SpaceImageEditor

from ..scene.materials import packed_image
from ..ui import viewport
from ..ui.widgets import paragraph
from . import drawing
from .operators import OnFit, Refitting, active_record
from .record import FitRecord
from .refitter import Refitter


@dataclass(frozen=True)
class Paintable:
    """A picture in the fit's record that the user can paint."""

    name: str  # the record holds it as NAME_png
    canvas_field: str  # and here its image, while that is painted
    photo_alpha: float


MASK, PARSING = Paintable("mask", "canvas", 0.75), Paintable("parsing", "parsing_canvas", 0.55)
_handlers: list[object] = []


def canvas_of(context: Context, picture: Paintable = MASK) -> Image | None:
    """The active person's picture, if it is being painted."""
    record = FitRecord.of(context.active_object)
    return record and record.fields.get(picture.canvas_field)


def open_canvas(context: Context, picture: Paintable) -> None:
    record = active_record(context)
    if (canvas := canvas_of(context, picture)) is None:
        png = record.fields[f"{picture.name}_png"]
        canvas = packed_image(f"{record.rig.name} {picture.name}", png, ".png")
        record.fields[picture.canvas_field] = canvas
    if area := context.area:
        area.ui_type = "IMAGE_EDITOR"
        space = area.spaces.active
        space.image, space.ui_mode, space.show_region_tool_header = canvas, "PAINT", True
        viewport.open_sidebar(area)
        viewport.fit_image(area)


class BODYCAST_OT_paint_mask(OnFit, Operator):
    """Paint where the person is in the photo, in the Image Editor: white adds, black removes"""

    bl_idname = "bodycast.paint_mask"
    bl_label = "Paint Mask"
    bl_options: ClassVar = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        open_canvas(context, MASK)
        return {"FINISHED"}


class _OnCanvas(OnFit):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return canvas_of(context) is not None and super().poll(context)


class BODYCAST_OT_apply_mask(_OnCanvas, Refitting, Operator):
    """Fit the body to the mask as it is painted, and return to the 3D view"""

    bl_idname = "bodycast.apply_mask"
    bl_label = "Apply Mask"

    def begin(self, context: Context) -> Refitter:
        canvas = canvas_of(context)
        assert canvas is not None
        if canvas.is_dirty or canvas.packed_file is None:
            canvas.pack()  # as a PNG file
        return Refitter(active_record(context), "settle", canvas.packed_file.data)

    def end(self, context: Context) -> None:
        super().end(context)
        put_away(context, MASK)


class BODYCAST_OT_discard_mask(_OnCanvas, Operator):
    """Keep the mask as it was, and return to the 3D view"""

    bl_idname = "bodycast.discard_mask"
    bl_label = "Discard"
    bl_options: ClassVar = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        put_away(context, MASK)
        return {"FINISHED"}


def put_away(context: Context, picture: Paintable) -> None:
    if context.area and context.area.type == "IMAGE_EDITOR":
        context.area.ui_type = "VIEW_3D"
    canvas = canvas_of(context, picture)
    del active_record(context).fields[picture.canvas_field]
    bpy.data.images.remove(canvas)


def is_painting(context: Context, picture: Paintable) -> bool:
    canvas = canvas_of(context, picture)
    return canvas is not None and context.space_data.image == canvas


class BODYCAST_PT_mask(Panel):
    bl_label = "Mask"
    bl_space_type, bl_region_type, bl_category = "IMAGE_EDITOR", "UI", viewport.TAB

    @classmethod
    def poll(cls, context: Context) -> bool:
        return is_painting(context, MASK)

    def draw(self, context: Context) -> None:
        hint = (
            "Paint the person white and all else black. X swaps the colours, and F sets the size."
        )
        paragraph(self.layout, context, hint)
        row = self.layout.row()
        row.scale_y = 1.5
        row.operator("bodycast.apply_mask", icon="CHECKMARK")
        self.layout.operator("bodycast.discard_mask", icon="X")


def _draw_photo() -> None:
    context = bpy.context
    picture = next((each for each in (MASK, PARSING) if is_painting(context, each)), None)
    if picture and (photo := active_record(context).photo):
        corners = [context.region.view2d.view_to_region(at, at, clip=False) for at in (0, 1)]
        with drawing.blending():
            drawing.ghost(photo, corners, picture.photo_alpha)


def register() -> None:
    _handlers.append(SpaceImageEditor.draw_handler_add(_draw_photo, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    SpaceImageEditor.draw_handler_remove(_handlers.pop(), "WINDOW")
