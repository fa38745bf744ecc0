"""A face's shape keys: those of teeth, tongue and lashes follow the body's, which are keyed."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import FCurve, Key, Object, ShapeKey

from bodycast_core.arrays import Array
from bodycast_core.motion.face import curves_for

from .bodies import expression_keys, skinned_meshes
from .compat import copy_action, new_action
from .keyframes import add_keys
from .sampling import scene_of


def follow_expressions(mesh: Object, body: Object) -> None:
    """Drive a mesh's expressions by the body's. The drivers need no Python, and no add-on."""
    for key in expression_keys(mesh):
        _read_value(key.driver_add("value"), body.data.shape_keys.key_blocks[key.name])


def face_meshes(rig: Object) -> list[Object]:
    """The person's meshes that have expressions of their own to set. The body is first."""
    return [mesh for mesh in skinned_meshes(rig) if free_keys(mesh)]


def free_keys(mesh: Object) -> dict[str, ShapeKey]:
    """The mesh's expressions that no driver sets, by name."""
    played = mesh.data.shape_keys and mesh.data.shape_keys.animation_data
    driven = {curve.data_path for curve in played.drivers} if played else ()
    return {k.name: k for k in expression_keys(mesh) if k.path_from_id("value") not in driven}


def key_face(
    rig: Object,
    face: Mapping[str, Array],
    name: str,
    first_frame: int,
    layered: bool = False,
    inserted: bool = False,
) -> None:
    """Key (N,) curves in a new action. The last one stays in the file.

    If `layered`, that action's other curves play on, and so do all before the first frame.
    If `inserted` too, so do all after the last.
    """
    for mesh in face_meshes(rig):
        keys, owner = free_keys(mesh), mesh.data.shape_keys
        if not (curves := curves_for(face, keys)):
            continue
        if owner.animation_data and owner.animation_data.action:
            owner.animation_data.action.use_fake_user = True
        keyed, _ = (copy_action if layered else new_action)(owner, name)
        for shape, values in curves.items():
            path = keys[shape].path_from_id("value")
            curve = keyed.find(path) or keyed.new(path)
            _clear(curve, first_frame, first_frame + len(values) if inserted else np.inf)
            changes = np.diff(values) != 0
            kept = np.flatnonzero(np.append(True, changes) | np.append(changes, True))
            add_keys(curve, first_frame + kept, values[kept])


def played_face(rig: Object, frames: Sequence[int]) -> dict[str, Array]:
    """The (N,) values of the expressions of each mesh that has any animated. The body's win."""
    face: dict[str, Array] = {}
    for mesh in reversed(face_meshes(rig)):
        if (owner := mesh.data.shape_keys).animation_data:
            values = _sample_values(owner, frames).T.astype(float)
            face |= {k.name: values[owner.key_blocks.find(k.name)] for k in expression_keys(mesh)}
    return face


def _sample_values(owner: Key, frames: Sequence[int]) -> Array:
    """(N, K) values of all keys. They play in a scene of their own, which deforms no mesh."""
    with scene_of() as scene:
        _read_value(scene.driver_add("audio_volume"), owner.key_blocks[-1])  # which brings them in
        values = np.empty((len(frames), len(owner.key_blocks)), np.float32)
        for frame, row in zip(frames, values, strict=True):
            scene.frame_set(frame)
            played = owner.evaluated_get(scene.view_layers[0].depsgraph)
            played.key_blocks.foreach_get("value", row)
        return values


def _read_value(curve: FCurve, source: ShapeKey) -> None:
    """Make a new driver's value that of a shape key."""
    curve.keyframe_points.clear()
    curve.driver.type = "AVERAGE"
    (target,) = curve.driver.variables.new().targets
    target.id_type = "MESH"  # Blender cannot append a driver that points straight to shape keys
    target.id, target.data_path = source.id_data.user, f"shape_keys.{source.path_from_id('value')}"


def _clear(curve: FCurve, start: int, stop: float) -> None:
    """Remove the keys from `start` up to `stop`, and keep the curve as it was on either side."""
    keys = curve.keyframe_points
    frames = np.array([key.co.x for key in keys])
    edges = [start - 1] * bool((frames < start).any()) + [stop] * bool((frames >= stop).any())
    values = [curve.evaluate(frame) for frame in edges]
    for number in np.flatnonzero((frames >= start - 1) & (frames <= stop))[::-1].tolist():
        keys.remove(keys[number], fast=True)
    if edges:
        add_keys(curve, np.array(edges), np.array(values))
