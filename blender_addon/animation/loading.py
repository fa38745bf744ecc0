"""The panel's Load Motion and Retarget: a child process reads, and the keying is done here."""

from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from bodycast_core.errors import BodycastError
from bodycast_core.process.child_job import load_motion, script_host

from ..backend.tasks import find_object, obstacle_to_import
from ..jobs import runner
from ..jobs.scene_copy import write_copy
from ..jobs.subprocess_job import background_blender, in_child, job_folder
from ..scene.actions import frame_rate
from ..scene.rigs import rest_joints
from ..ui.widgets import Notice
from . import posing, reading


def start_loading(rig: Object, clip: Path | Object, adapt: bool) -> None:
    """Start loading a clip from a file, or from an armature that `scene_copy.can_copy`."""
    runner.start("person/motion", f"motion of {rig.session_uid}", _steps(rig, clip, adapt))


def _steps(rig: Object, clip: Path | Object, adapt: bool) -> runner.Steps:
    """Read a clip in a child process, then key it. Only the first step touches the objects."""
    number, body, label = rig.session_uid, posing.body_of(rig), clip.name
    with job_folder() as folder:
        if isinstance(clip, Path):
            name, host, module = clip.stem, script_host(), "animation.reading"
        else:
            name, host = posing.retargeted_name(rig, clip), background_blender()
            module = "animation.armatures"
            write_copy(folder, [clip])
        reading.write_order(folder, str(clip), body, frame_rate(bpy.context.scene), adapt)
        yield from in_child(f"Reading {label}", host, module, folder)
        motion = load_motion(folder)
    while obstacle := obstacle_to_import():
        yield runner.Status(obstacle)
    rig, scene = find_object(number), bpy.context.scene
    if motion.fps != frame_rate(scene) or not np.allclose(body[1], rest_joints(rig), atol=1e-5):
        raise BodycastError("The person or the frame rate changed meanwhile. Load the clip again.")
    posing.play(scene, rig, motion, name)
    bpy.ops.ed.undo_push(message="Load Motion")
    return [Notice(f"Loaded {label}" + f": {len(motion):,} frames" * (len(motion) > 1))]
