"""The animation of any armature in the scene, as a motion of the 55 joints."""

import math
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene

from bodycast_core.geometry.rotations import unit
from bodycast_core.motion import Motion
from bodycast_core.motion.retarget import retarget
from bodycast_core.motion.rigs import RigMotion

from ..jobs.scene_copy import append_copy
from ..scene.actions import frame_rate, is_animated, sample_bones
from . import reading


def run(folder: Path) -> None:
    """Do what `reading.run` does, where the clip is the armature of a `scene_copy`."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    source = append_copy(folder)
    reading.run(folder, lambda _: motion_of_armature(source, bpy.context.scene))


def motion_of_armature(source: Object, scene: Scene) -> Motion:
    """Over its action's frames, or else the scene's. Without animation, its pose."""
    first = last = scene.frame_current
    if source.animation_data and source.animation_data.action:
        first, last = source.animation_data.action.frame_range
    elif is_animated(source) or any(bone.constraints for bone in source.pose.bones):
        first, last = scene.frame_start, scene.frame_end
    frames = range(math.floor(first), math.ceil(last) + 1)
    posed, places = sample_bones(source, frames, frame_rate(scene))
    # The object's own animation counts, but not where it stands at the start.
    posed = ((np.linalg.pinv(places[0]) @ places)[:, None] @ posed).swapaxes(0, 1)

    bones = sorted(
        (each.bone for each in source.pose.bones), key=lambda b: len(b.parent_recursive)
    )
    names = [bone.name for bone in bones]
    posed = posed[[source.pose.bones.find(name) for name in names]]
    rest = np.array([bone.matrix_local for bone in bones]).reshape(-1, 4, 4)
    parents = [names.index(bone.parent.name) if bone.parent else -1 for bone in bones]
    axes = unit(posed[..., :3, :3].swapaxes(2, 3)).swapaxes(2, 3)
    turns = axes @ rest[:, None, :3, :3].swapaxes(2, 3)
    heads, rest_heads = posed[..., :3, 3], rest[:, :3, 3]
    has_parent = np.array(parents)[:, None] >= 0
    undo = np.where(has_parent[..., None, None], turns[parents].swapaxes(2, 3), np.eye(3))
    offsets = undo @ (heads - has_parent[..., None] * heads[parents])[..., None]
    return retarget(
        RigMotion(
            name=source.name,
            bones=tuple(names),
            parents=tuple(parents),
            rest_offsets=rest_heads - has_parent * rest_heads[parents],
            rotations=undo @ turns,
            offsets=offsets[..., 0],
            fps=frame_rate(scene),
        )
    )
