"""Sampling the animation of any armature, or of a hierarchy of objects."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from bpy.types import Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import rotation_between, unit
from bodycast_core.motion.clip import check_timing
from bodycast_core.motion.skeleton_clip import MAX_BONES, SkeletonClip, unique_names

from ..scene.actions import frame_rate, is_animated, sample_bones


def clip_of_armature(source: Object, scene: Scene) -> SkeletonClip:
    """Sample an armature over its action's frames, or else the scene's; or take its pose."""
    frames = _keyed_frames([source])
    if not frames:
        moves = is_animated(source) or any(bone.constraints for bone in source.pose.bones)
        first, last = (scene.frame_start, scene.frame_end) if moves else [scene.frame_current] * 2
        frames = range(first, last + 1)
    bones = sorted(source.data.bones, key=lambda bone: len(bone.parent_recursive))
    _check_size(source.name, len(bones))
    names = [bone.name for bone in bones]
    posed, places = sample_bones(source, frames, frame_rate(scene))
    posed = posed[:, [source.pose.bones.find(name) for name in names]]
    rest = np.array([bone.matrix_local for bone in bones])
    parents = [names.index(bone.parent.name) if bone.parent else -1 for bone in bones]
    if parents.count(-1) > 1:  # an importer may have made the pelvis the armature itself
        names, parents = [source.name, *names], [-1, *(parent + 1 for parent in parents)]
        rest, posed = np.insert(rest, 0, np.eye(4), 0), np.insert(posed, 0, np.eye(4), 1)
    posed = (_from_start(places[0]) @ places)[:, None] @ posed
    return _clip(source.name, names, parents, rest, posed, scene)


def clip_of_objects(name: str, scene: Scene) -> SkeletonClip:
    """Sample the scene's objects as bones, with their first frame as the rest pose."""
    objects = sorted(scene.objects, key=_depth)
    frames = _keyed_frames(objects) or range(1)
    _check_size(name, len(objects))
    check_timing(name, len(frames), frame_rate(scene))
    posed = np.empty((len(frames), len(objects), 4, 4), np.float32)
    for matrices, frame in zip(posed, frames, strict=True):
        scene.frame_set(frame)
        matrices[:] = [each.matrix_world for each in objects]
    parents = [objects.index(each.parent) if each.parent else -1 for each in objects]
    return _clip(name, [each.name for each in objects], parents, posed[0], posed, scene)


def _clip(
    name: str,
    bones: Sequence[str],
    parents: Sequence[int],
    rest: Array,
    posed: Array,
    scene: Scene,
) -> SkeletonClip:
    """Build a clip from (B, 4, 4) matrices at rest and (N, B, 4, 4) posed ones."""
    if not np.isfinite(posed).all():
        raise BodycastError(f"Some values in the animation of {name} are not finite.")
    rotations = _axes(posed) @ _axes(rest).swapaxes(1, 2)
    return SkeletonClip(
        name,
        unique_names(bones),
        tuple(parents),
        rest[:, :3, 3],
        posed[..., :3, 3].swapaxes(0, 1),
        rotations.swapaxes(0, 1),
        frame_rate(scene),
    )


def _from_start(place: Array) -> Array:
    """Undo where an armature stands and heads at the start, but not its height or its lean."""
    axes = _axes(place)
    upmost = max([*axes.T, *-axes.T], key=lambda axis: axis[2])
    upright = np.eye(4)
    upright[:3, :3] = rotation_between(upmost, np.array([0.0, 0, 1])) @ place[:3, :3]
    upright[:2, 3] = place[:2, 3]
    return np.linalg.pinv(upright)


def _axes(matrices: Array) -> Array:
    return unit(matrices[..., :3, :3].swapaxes(-1, -2)).swapaxes(-1, -2)


def _keyed_frames(objects: Iterable[Object]) -> range:
    playing = (each.animation_data for each in objects if each.animation_data)
    # Rounded, as an importer's times are a hair off their frames.
    ends = [round(end, 2) for each in playing if each.action for end in each.action.frame_range]
    return range(math.floor(min(ends)), math.ceil(max(ends)) + 1) if ends else range(0)


def _depth(each: Object) -> int:
    return 1 + _depth(each.parent) if each.parent else 0


def _check_size(name: str, count: int) -> None:
    if not 0 < count <= MAX_BONES:
        raise BodycastError(f"{name} has {count:,} bones; it needs from 1 to {MAX_BONES:,}.")
