"""Painting a person's mask in the Image Editor, with the photo showing through it.

The mask is an image only while it is painted. What counts is the record's, so that undo is exact.
"""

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

_PHOTO_ALPHA = 0.75
_handlers: list[object] = []


def canvas_of(context: Context) -> Image | None:
    """The active person's mask, if it is being painted."""
    record = FitRecord.of(context.active_object)
    return record and record.fields.get("canvas")


class BODYCAST_OT_paint_mask(OnFit, Operator):
    """Paint where the person is in the photo, in the Image Editor: white adds, black removes"""

    bl_idname = "bodycast.paint_mask"
    bl_label = "Paint Mask"
    bl_options: ClassVar = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        record = active_record(context)
        if (canvas := canvas_of(context)) is None:
            canvas = packed_image(f"{record.rig.name} mask", record.fields["mask_png"], ".png")
            record.fields["canvas"] = canvas
        if area := context.area:
            area.ui_type = "IMAGE_EDITOR"
            space = area.spaces.active
            space.image, space.ui_mode, space.show_region_tool_header = canvas, "PAINT", True
            viewport.open_sidebar(area)
            viewport.fit_image(area)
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
        _put_away(context)


class BODYCAST_OT_discard_mask(_OnCanvas, Operator):
    """Keep the mask as it was, and return to the 3D view"""

    bl_idname = "bodycast.discard_mask"
    bl_label = "Discard"
    bl_options: ClassVar = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        _put_away(context)
        return {"FINISHED"}


def _put_away(context: Context) -> None:
    if context.area and context.area.type == "IMAGE_EDITOR":
        context.area.ui_type = "VIEW_3D"
    canvas = canvas_of(context)
    del active_record(context).fields["canvas"]
    bpy.data.images.remove(canvas)


def _is_painting(context: Context) -> bool:
    canvas = canvas_of(context)
    return canvas is not None and context.space_data.image == canvas


class BODYCAST_PT_mask(Panel):
    bl_label = "Mask"
    bl_space_type, bl_region_type, bl_category = "IMAGE_EDITOR", "UI", viewport.TAB

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _is_painting(context)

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
    if _is_painting(context) and (photo := active_record(context).photo):
        corners = [context.region.view2d.view_to_region(at, at, clip=False) for at in (0, 1)]
        with drawing.blending():
            drawing.ghost(photo, corners, _PHOTO_ALPHA)


def register() -> None:
    _handlers.append(SpaceImageEditor.draw_handler_add(_draw_photo, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    SpaceImageEditor.draw_handler_remove(_handlers.pop(), "WINDOW")
