"""Loading a clip onto a person. From the panel, a child process reads while the user works."""

from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from bodycast_core.errors import BodycastError
from bodycast_core.formats.textfile import check_size
from bodycast_core.motion.clip import MAX_FILE_BYTES
from bodycast_core.motion.files import read_clip
from bodycast_core.process.child_job import script_host

from ..jobs import edits
from ..jobs.scene_copy import can_copy, write_copy
from ..jobs.subprocess_job import background_blender, in_child, job_folder
from ..scene.actions import frame_rate
from ..scene.rigs import rest_joints
from ..ui.widgets import Notice
from . import mapping_state, posing
from .armatures import clip_of_armature
from .reading import Body, Order, Outcome, fit_clip, read_outcome, write_order


def can_load_in_background(order: Order) -> bool:
    return not order.is_armature or can_copy([_armature(order)])


def start_loading(rig: Object, order: Order) -> None:
    """Start a job that reads the clip in a child process, and then keys it."""
    edits.start(
        "person/motion", f"motion of {rig.session_uid}", _loading(rig, order), "Load Motion"
    )


def load(rig: Object, order: Order) -> list[Notice]:
    """Load a clip and wait for it, as scripts do."""
    scene, body = bpy.context.scene, posing.body_of(rig)
    if order.is_armature:
        outcome = fit_clip(
            clip_of_armature(_armature(order), scene), order, body, frame_rate(scene)
        )
    elif not order.needs_blender:
        outcome = fit_clip(read_clip(Path(order.clip)), order, body, frame_rate(scene))
    else:  # an importer would leave its objects in this file, and change its frame rate
        outcome = edits.complete(_read_in_child(order, body))
    return _key(rig, order, outcome)


def _loading(rig: Object, order: Order) -> edits.Work[list[Notice]]:
    """Read a clip in a child process, then key it. Only the first step touches the objects."""
    number, body = rig.session_uid, posing.body_of(rig)
    outcome = yield from _read_in_child(order, body)
    yield edits.WHEN_FREE
    rig, fps = edits.find_object(number), frame_rate(bpy.context.scene)
    if outcome.motion and (
        outcome.motion.fps != fps or not np.allclose(body[1], rest_joints(rig), atol=1e-5)
    ):
        raise BodycastError("The person or the frame rate changed meanwhile. Load the clip again.")
    return _key(rig, order, outcome)


def _read_in_child(order: Order, body: Body) -> edits.Work[Outcome]:
    if order.needs_blender and not order.is_armature:
        check_size(Path(order.clip), MAX_FILE_BYTES)
    host = background_blender() if order.needs_blender else script_host()
    with job_folder() as folder:
        if order.is_armature:
            write_copy(folder, [_armature(order)])
        write_order(folder, order, body, frame_rate(bpy.context.scene))
        yield from in_child(f"Reading {order.label}", host, "animation.reading", folder)
        return read_outcome(folder)


def _key(rig: Object, order: Order, outcome: Outcome) -> list[Notice]:
    """Show the clip's mapping in the panel, and key its motion."""
    mapping_state.show(order, outcome)
    if outcome.motion is None:
        raise BodycastError(outcome.problem)
    name = f"{rig.name} as {order.clip}" if order.is_armature else Path(order.clip).stem
    posing.play(bpy.context.scene, rig, outcome.motion, name)
    count = len(outcome.motion)
    notices = [Notice(f"Loaded {order.label}" + f": {count:,} frames" * (count > 1))]
    if outcome.problem:
        notices.append(Notice(f"{outcome.problem} Check the bone mapping.", is_warning=True))
    return notices


def _armature(order: Order) -> Object:
    source = bpy.context.scene.objects.get(order.clip)
    if source is None or source.type != "ARMATURE":
        raise BodycastError(f"The scene has no armature named '{order.clip}'.")
    return source
