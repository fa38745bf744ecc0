"""The panel's Load Motion: a child process reads the clip, and only the keying is done here."""

import sys
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from bodycast_core.errors import BodycastError

from .. import errands
from ..jobs import find_object, obstacle_to_import
from ..scene.actions import frame_rate
from ..scene.rigs import rest_joints
from . import posing, reading


def start_loading(rig: Object, clip: Path, adapt: bool) -> None:
    steps = _steps(rig.session_uid, posing.body_of(rig), clip, adapt)
    errands.start("motion", f"motion of {rig.session_uid}", steps)


def _steps(number: int, body: reading.Body, clip: Path, adapt: bool) -> errands.Steps:
    with errands.scratch_folder() as folder:
        reading.write_order(folder, clip, body, frame_rate(bpy.context.scene), adapt)
        stage, python = f"Reading {clip.name}", (sys.executable, "-P")
        yield from errands.in_child(stage, python, "animation.reading", folder)
        motion = reading.load_motion(folder)
    while obstacle := obstacle_to_import():
        yield obstacle
    rig, scene = find_object(number), bpy.context.scene
    if motion.fps != frame_rate(scene) or not np.allclose(body[1], rest_joints(rig), atol=1e-5):
        raise BodycastError("The person or the frame rate changed meanwhile. Load the clip again.")
    posing.play(scene, rig, motion, clip.stem)
    bpy.ops.ed.undo_push(message="Load Motion")
    return f"Loaded {clip.name}" + f": {len(motion):,} frames" * (len(motion) > 1)
