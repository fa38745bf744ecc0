"""The pins over the photo in the camera's view: where they are, drawing them and picking one."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
from bpy.types import Context, Gizmo, GizmoGroup
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import BODY_NAMES
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.camera import project
from bodycast_core.records.pins import PINS

from ..video.record import VideoRecord
from . import drawing
from .clay import draw_clay
from .frame_refitter import FrameRefitter
from .record import FitRecord
from .refitter import Refitter

Pinned = FitRecord | VideoRecord

live: Refitter | FrameRefitter | None = None
"""The edit in hand, whose pins are ahead of the body."""

_RADIUS, _REACH = 5, 12  # pixels, before the interface's scale
_SEEN = 0.1
_PHOTO_ALPHA = 0.45
_COLOURS = {"left": (0.45, 0.95, 0.2), "right": (0.15, 0.75, 1.0), "nose": (0.9, 0.9, 0.9)}
_CHAINS = (("shoulder", "elbow", "wrist"), ("shoulder", "hip", "knee", "ankle", "heel", "big_toe"))
_LINKS = [
    (f"{side}_{start}", f"{side}_{end}")
    for side in SIDES
    for chain in _CHAINS
    for start, end in pairwise(chain)
]


@dataclass(frozen=True, eq=False)
class PinPlace:
    pixel: Array  # (2,) in the photo
    is_on: bool
    was_dragged: bool


def pinned(context: Context) -> Pinned | None:
    """What the active person's pins are on: the video that they play, or else their photo."""
    return VideoRecord.of(context.active_object) or FitRecord.of(context.active_object)


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def places(record: Pinned) -> dict[str, PinPlace]:
    """A pin that was not found waits at the body's own joint. An ear or a heel has none."""
    correction = record.correction
    edits = live.edits if live else correction.edits
    points = dict(zip(BODY_NAMES, edits.applied_to(correction.found), strict=True))
    found = {}
    for name in PINS:
        pixel, is_on = points[name][:2], bool(points[name][2] >= _SEEN)
        if not is_on and name not in edits.off:
            joint = name.replace("big_toe", "foot").replace("nose", "head")
            if joint not in JOINT or (own := _joint_pixel(record, joint)) is None:
                continue
            pixel = own
        found[name] = PinPlace(pixel, is_on, name in edits.dragged)
    return found


def _joint_pixel(record: Pinned, joint: str) -> Array | None:
    if (bone := record.rig.pose.bones.get(joint)) is None or record.camera is None:
        return None
    seen = record.camera.matrix_world.inverted() @ (record.rig.matrix_world @ bone.head)
    return project(np.array(seen) * (1, -1, -1), record.correction.camera.intrinsics)


@dataclass(frozen=True, eq=False)
class PhotoFrame:
    """Where the photo lies in a region: a pixel is at origin + scale · pixel."""

    origin: Array  # (2,)
    scale: Array  # (2,); y is negative, since a region counts upward

    @staticmethod
    def of(context: Context, record: Pinned) -> "PhotoFrame":
        """Locate the photo by the camera's rays, so that pins suit any size of render."""
        assert record.camera is not None
        camera, matrix = record.correction.camera, record.camera.matrix_world
        distance = 10 * record.camera.data.clip_start + 1
        rays = np.array([(0, 0, 1), (*camera.image_size, 1)]) @ np.linalg.inv(camera.intrinsics).T
        first, last = (
            np.array(location_3d_to_region_2d(context.region, context.region_data, point))
            for point in (matrix @ Vector(distance * ray * (1, -1, -1)) for ray in rays)
        )
        return PhotoFrame(first, (last - first) / camera.image_size)

    def at(self, pixel: Array | tuple[float, float]) -> Array:
        return self.origin + self.scale * pixel

    def moved(self, pixel: Array, region_shift: tuple[float, float]) -> tuple[float, float]:
        x, y = (pixel + region_shift / self.scale).tolist()
        return x, y


def is_shown(context: Context) -> bool:
    """Pins are on, and this view looks through the active person's camera."""
    space, record = context.space_data, pinned(context)
    if not (context.window_manager.bodycast.show_pins and space and space.type == "VIEW_3D"):
        return False
    view = context.region_data or space.region_3d
    camera = space.camera if space.use_local_camera else context.scene.camera
    return (
        view.view_perspective == "CAMERA"
        and context.mode in ("OBJECT", "POSE")
        and record is not None
        and camera == record.camera
        and record.obstacle() is None
    )


class BODYCAST_GT_pins(Gizmo):
    """All the pins as one gizmo, whose operator is told of the one under the mouse."""

    bl_idname = "BODYCAST_GT_pins"
    __slots__ = ("operator",)

    def test_select(self, context: Context, location: tuple[int, int]) -> int:
        if (record := pinned(context)) is None:
            return -1
        frame, pins = PhotoFrame.of(context, record), places(record)
        distances = {n: np.linalg.norm(frame.at(p.pixel) - location) for n, p in pins.items()}
        nearest = min(distances, key=lambda name: distances[name])
        if distances[nearest] > _REACH * context.preferences.system.ui_scale:
            return -1
        if nearest != self.operator.pin:
            self.operator.pin = nearest
            context.region.tag_redraw()
        return 0

    def draw(self, context: Context) -> None:
        if (record := pinned(context)) is None:
            return
        frame, pins = PhotoFrame.of(context, record), places(record)
        width, height = record.correction.camera.image_size
        size = context.preferences.system.ui_scale
        if isinstance(record, FitRecord):  # a video lies over the person as their camera's own
            draw_clay(context, record.rig)
            with drawing.blending():
                ends = [frame.at((0, height)), frame.at((width, 0))]
                drawing.ghost(record.photo, ends, _PHOTO_ALPHA)
        with drawing.blending():
            for names in _LINKS:
                if all(name in pins and pins[name].is_on for name in names):
                    start, end = (frame.at(pins[name].pixel) for name in names)
                    drawing.line(start, end, 1.5 * size, (*_colour(names[0]), 0.7))
            for name, place in pins.items():
                is_hot = (self.is_highlight or live is not None) and name == self.operator.pin
                _draw_pin(name, place, frame.at(place.pixel), size * (1.4 if is_hot else 1))


def _draw_pin(name: str, place: PinPlace, centre: Array, size: float) -> None:
    """A disc, with a white rim once it has been dragged. One that is off is hollow."""
    radius, hole = _RADIUS * size, 0 if place.is_on else (_RADIUS - 1.5) * size
    rim = (1, 1, 1, 1) if place.was_dragged else (0, 0, 0, 0.8)
    drawing.ring(centre, radius, radius + (2 if place.was_dragged else 1) * size, rim)
    drawing.ring(centre, hole, radius, (*_colour(name), 1))


def _colour(name: str) -> tuple[float, float, float]:
    return _COLOURS[name.partition("_")[0]]


class BODYCAST_GGT_pins(GizmoGroup):
    bl_idname = "BODYCAST_GGT_pins"
    bl_label = "Bodycast Pins"
    bl_space_type, bl_region_type = "VIEW_3D", "WINDOW"
    bl_options: ClassVar = {"PERSISTENT", "SCALE", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return is_shown(context)

    def setup(self, _: Context) -> None:
        gizmo = self.gizmos.new(BODYCAST_GT_pins.bl_idname)
        gizmo.use_draw_modal = True
        gizmo.operator = gizmo.target_set_operator("bodycast.move_pin")
