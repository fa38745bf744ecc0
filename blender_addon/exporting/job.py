"""An export in a Blender of its own, for `bodycast export` and the panel. `child.py` runs it.

The folder holds order.json and the person. From the panel that is person.blend. From the command
it is result.npz, and perhaps motion.npz, which is placed already.
"""

import json
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene

from bodycast_core.export_options import ExportOptions
from bodycast_core.result_file import read_result

from ..animation.reading import load_motion
from ..importer import add_result
from ..scene.actions import key_motion
from .writers import export_person


def run(job: Path) -> None:
    order = json.loads((job / "order.json").read_bytes())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    add_person = _append if "objects" in order else _build
    rig = add_person(job, order, bpy.context.scene)
    export_person(bpy.context, rig, Path(order["path"]), ExportOptions(**order["options"]))


def _append(job: Path, order: dict[str, Any], scene: Scene) -> Object:
    scene.unit_settings.scale_length = order["metres_per_unit"]
    scene.render.fps, scene.render.fps_base = order["rate"]
    scene.frame_end, scene.frame_start, scene.frame_current = order["frames"]
    with bpy.data.libraries.load(str(job / "person.blend")) as (_, loaded):
        loaded.objects = order["objects"]
    for each in loaded.objects:
        scene.collection.objects.link(each)
    return loaded.objects[0]


def _build(job: Path, order: dict[str, Any], scene: Scene) -> Object:
    rig = add_result(bpy.context, read_result(job / "result.npz"), use_camera=False)
    if (job / "motion.npz").exists():
        motion = load_motion(job)
        scene.render.fps = round(motion.fps)
        scene.render.fps_base = scene.render.fps / motion.fps
        scene.frame_start, scene.frame_end, scene.frame_current = 0, len(motion) - 1, 0
        key_motion(rig, motion, order["clip"], 0)
    return rig
