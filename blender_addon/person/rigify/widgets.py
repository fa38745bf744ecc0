"""Sizing the controls' shapes to the body. Rigify sizes them by their bones' lengths alone."""

import numpy as np
from bpy.types import Object, PoseBone

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import transform

from ...scene.axes import to_blender
from ...scene.meshes import in_parents_frame, mixed_vertices, positions
from ...scene.rigs import skin_weights
from ..parts import parts_of

_ACROSS, _FLAT = [0, 2], [0, 1]  # the axes of a shape that is round its bone, or level
# The joints whose skin a control's shape surrounds, along which axes, and how loosely.
_SURROUNDS = {
    "torso": (("pelvis", "spine1"), _FLAT, 1.5),
    "hips": (("pelvis", "spine1"), _ACROSS, 1.2),
    "chest": (("spine2", "spine3"), _ACROSS, 1.2),
    "neck": (("neck",), _ACROSS, 1.1),
    "head": (("head",), _ACROSS, 1.15),
    "foot_ik.L": (("left_ankle", "left_foot"), _FLAT, 1.3),
    "foot_ik.R": (("right_ankle", "right_foot"), _FLAT, 1.3),
}
# Shares of Rigify's own sizes, for the controls of both sides.
_SCALES = {
    "root": (0.45, 0.45, 0.45),
    "torso": (1, 1, 0.12),
    "hips": (1, 0.5, 1),
    "chest": (1, 0.4, 1),
    "shoulder": (0.6, 1, 0.6),
    "hand_ik": (0.7, 0.9, 0.7),
    **dict.fromkeys(("thumb", "f_index", "f_middle", "f_ring", "f_pinky"), (0.75, 0.75, 0.75)),
    **dict.fromkeys(("thigh_ik", "upper_arm_ik"), (0.3, 0.3, 0.3)),
    **dict.fromkeys(("thigh_parent", "upper_arm_parent", "thigh_ik_target"), (0.5, 0.5, 0.5)),
}
_HIDDEN_GROUPS = ("(FK)", "(Tweak)", "(Detail)", "Face")  # their names' ends


def hide_minor_controls(controls: Object) -> None:
    for group in controls.data.collections_all:
        group.is_visible &= not group.name.endswith(_HIDDEN_GROUPS)


def fit_widgets(rig: Object, controls: Object) -> None:
    """Lay the main controls' shapes round the skin, and shrink those that would crowd it."""
    bones = controls.pose.bones
    for bone in bones:
        if scale := _SCALES.get(bone.name.partition(".")[0]):
            bone.custom_shape_scale_xyz = scale
    if (body := parts_of(rig).get("body")) is None:
        return
    skin = to_blender(in_parents_frame(body, mixed_vertices(body.data)))
    joints = skin_weights(body).argmax(1)
    for name, (names, axes, ease) in _SURROUNDS.items():
        points = skin[np.isin(joints, [JOINT[each] for each in names])]
        if len(points) > 1 and bones[name].custom_shape:
            _surround(bones[name], points, axes, ease)


def _surround(bone: PoseBone, points: Array, axes: list[int], ease: float) -> None:
    """Scale and shift a shape along two axes, so that its box holds (N, 3) points at rest."""
    frame = (bone.custom_shape_transform or bone).bone.matrix_local
    centre, size = _box(transform(np.array(frame.inverted()), points)[:, axes])
    own_centre, own_size = _box(positions(bone.custom_shape.data)[:, axes] * bone.bone.length)
    scale = ease * size / own_size
    for axis, factor, shift in zip(axes, scale, centre - scale * own_centre, strict=True):
        bone.custom_shape_scale_xyz[axis], bone.custom_shape_translation[axis] = factor, shift


def _box(points: Array) -> tuple[Array, Array]:
    return (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
