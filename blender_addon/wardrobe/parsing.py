"""Painting what each pixel of a person is, in the Image Editor, for their avatar's rebuild."""

from typing import ClassVar

import bpy
import bpy.utils.previews
import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context, Operator, Panel

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import PALETTE, Label

from ..backend.tasks import BackendTask
from ..pins import painting
from ..pins.operators import OnFit, active_record
from ..pins.rebuild_operators import Rebuilding
from ..scene.compat import set_brush_colour
from ..scene.texels import decode_texels, read_texels, write_texels
from ..ui import viewport
from ..ui.properties import FORGET
from ..ui.widgets import paragraph

_LABELS = [label for label in Label if label]
_SWATCH_PIXELS = 16
_swatches: list[bpy.utils.previews.ImagePreviewCollection] = []


class BODYCAST_OT_paint_parsing(OnFit, Operator):
    """Paint which garment is where in the photo, in the Image Editor"""

    bl_idname = "bodycast.paint_parsing"
    bl_label = "Paint Parts"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and "parsing_png" in active_record(context).fields

    def execute(self, context: Context) -> set[str]:
        painting.open_canvas(context, painting.PARSING)
        return {"FINISHED"}


class _OnCanvas(OnFit):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return painting.canvas_of(context, painting.PARSING) is not None and super().poll(context)


class BODYCAST_OT_pick_class(_OnCanvas, Operator):
    """Paint with this class"""

    bl_idname = "bodycast.pick_class"
    bl_label = "Pick Class"
    bl_options: ClassVar = {"INTERNAL"}

    label: EnumProperty(
        name="Class",
        description="What the painted pixels show",
        items=[(each.name, each.name.title(), f"Paint {each.name.lower()}") for each in _LABELS],
        options=FORGET,
    )

    def execute(self, context: Context) -> set[str]:
        set_brush_colour(context, [level / 255 for level in PALETTE[Label[self.label]]])
        if context.tool_settings.image_paint.brush is None:  # Debian's Blender comes without any
            self.report({"WARNING"}, "There is no brush to paint with: choose or add one.")
        return {"FINISHED"}


class BODYCAST_OT_apply_parsing(_OnCanvas, Rebuilding, Operator):
    """Rebuild the avatar from the parts as they are painted, and return to the 3D view"""

    bl_idname = "bodycast.apply_parsing"
    bl_label = "Apply Parts"

    def task(self, context: Context) -> BackendTask:
        record, canvas = active_record(context), painting.canvas_of(context, painting.PARSING)
        assert canvas is not None
        painted, before = read_texels(canvas), decode_texels(record.fields["parsing_png"])
        if painted.shape == before.shape:
            painted = unblended(painted, before)
        write_texels(canvas, painted)
        record.keep_parsing(canvas.packed_file.data, is_painted=True)  # even if the rebuild fails
        painting.put_away(context, painting.PARSING)
        return self.rebuilding(context, "avatar")


class BODYCAST_OT_reset_parsing(_OnCanvas, Rebuilding, Operator):
    """Forget all painting of the parts, and rebuild the avatar from those that are found"""

    bl_idname = "bodycast.reset_parsing"
    bl_label = "Reset"

    def task(self, context: Context) -> BackendTask:
        active_record(context).fields["parsing_is_painted"] = False
        painting.put_away(context, painting.PARSING)
        return self.rebuilding(context, "avatar")


class BODYCAST_OT_discard_parsing(_OnCanvas, Operator):
    """Keep the parts as they were, and return to the 3D view"""

    bl_idname = "bodycast.discard_parsing"
    bl_label = "Discard"
    bl_options: ClassVar = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        painting.put_away(context, painting.PARSING)
        return {"FINISHED"}


def unblended(painted: Array, before: Array) -> Array:
    """(H, W, 4) texels with a soft brush's class wherever it has half covered the one before.

    A blend could else pass for a third class.
    """
    is_changed, texels = (painted != before)[..., :3].any(2), before.copy()
    pairs = np.hstack([each[is_changed, :3] for each in (before, painted)])
    pairs, inverse = np.unique(pairs, axis=0, return_inverse=True)
    starts, ends = np.hsplit(pairs.astype(np.float32), 2)
    ways, gone = np.array(PALETTE, np.float32) - starts[:, None], (ends - starts)[:, None]
    shares = ((ways * gone).sum(2) / (np.square(ways).sum(2) + 1e-6)).clip(0, 1)
    # Of two classes in one direction, the nearer needs less of a blend to explain it.
    misses = np.linalg.norm(gone - shares[..., None] * ways, axis=2) - shares
    best = misses.argmin(1)
    is_covered = shares[np.arange(len(best)), best] >= 0.5
    colours = np.where(is_covered[:, None], np.array(PALETTE)[best], starts)
    texels[is_changed, :3] = colours[inverse.ravel()]
    return texels


class BODYCAST_PT_parsing(Panel):
    bl_label = "Parts"
    bl_space_type, bl_region_type, bl_category = "IMAGE_EDITOR", "UI", viewport.TAB

    @classmethod
    def poll(cls, context: Context) -> bool:
        return painting.is_painting(context, painting.PARSING)

    def draw(self, context: Context) -> None:
        layout = self.layout
        paragraph(layout, context, "Pick a class, and paint it over the person. F sets the size.")
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for label in _LABELS:
            icon = _swatches[0][label.name].icon_id
            button = grid.operator("bodycast.pick_class", text=label.name.title(), icon_value=icon)
            button.label = label.name
        row = layout.row()
        row.scale_y = 1.5
        row.operator("bodycast.apply_parsing", icon="CHECKMARK")
        row = layout.row(align=True)
        row.operator("bodycast.discard_parsing", icon="X")
        if active_record(context).fields["parsing_is_painted"]:
            row.operator("bodycast.reset_parsing", icon="LOOP_BACK")


def register() -> None:
    _swatches.append(bpy.utils.previews.new())
    for label in _LABELS:
        swatch = _swatches[0].new(label.name)
        swatch.icon_size = _SWATCH_PIXELS, _SWATCH_PIXELS
        swatch.icon_pixels_float = [c / 255 for c in (*PALETTE[label], 255)] * _SWATCH_PIXELS**2


def unregister() -> None:
    bpy.utils.previews.remove(_swatches.pop())
