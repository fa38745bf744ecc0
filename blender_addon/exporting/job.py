"""An export in a Blender of its own, for `bodycast export` and the panel. `child.py` runs it.

The folder holds order.json and the person. From the panel that is a `scene_copy`. From the command
it is result.npz, and perhaps motion.npz, which is placed already. The order's path is a stand-in
that the parent has staged.
"""

import json
from pathlib import Path

import bpy
from bpy.types import Object, Scene

from bodycast_core.motion import Motion
from bodycast_core.options import ExportOptions
from bodycast_core.process.child_job import MOTION
from bodycast_core.process.staging import destination, writing
from bodycast_core.result_file import read_result

from ..jobs.scene_copy import append_copy
from ..person.importer import add_result
from ..scene.actions import key_motion
from .writers import write_person


def run(job: Path) -> None:
    order = json.loads((job / "order.json").read_bytes())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    rig = _build(job, order["clip"], bpy.context.scene) if "clip" in order else append_copy(job)
    stand_in = Path(order["path"])
    try:
        with writing(destination(stand_in)):
            write_person(bpy.context, rig, stand_in, ExportOptions(**order["options"]))
    except BaseException:
        stand_in.unlink(missing_ok=True)  # on a full disk, the outcome needs its room
        raise


def _build(job: Path, clip: str, scene: Scene) -> Object:
    rig = add_result(bpy.context, read_result(job / "result.npz"), use_camera=False)
    if (job / MOTION).exists():
        motion = Motion.load(job / MOTION)
        scene.render.fps = round(motion.fps)
        scene.render.fps_base = scene.render.fps / motion.fps
        scene.frame_start, scene.frame_end, scene.frame_current = 0, len(motion) - 1, 0
        key_motion(rig, motion, clip, 0)
    return rig
