"""An export in a Blender of its own, for `bodycast export` and the panel. `child.py` runs it.

The folder holds an `ExportOrder` and the person: from the panel a `scene_copy`, and from the
command a result.
"""

from pathlib import Path

import bpy
from bpy.types import Object, Scene

from bodycast_core.export.order import ExportOrder
from bodycast_core.options import RIGGED_SUFFIXES
from bodycast_core.process.staging import destination, writing
from bodycast_core.result_file import FILE_NAME, read_result

from ..jobs.scene_copy import append_copy
from ..person.importer import add_result
from ..scene.actions import key_motion, set_frame_rate
from .writers import write_person


def run(job: Path) -> None:
    order = ExportOrder.load(job)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    rig = _build(job, order, bpy.context.scene) if (job / FILE_NAME).exists() else append_copy(job)
    try:
        with writing(destination(order.stand_in)):
            write_person(bpy.context, rig, order)
    except BaseException:
        order.stand_in.unlink(missing_ok=True)  # on a full disk, the outcome needs its room
        raise


def _build(job: Path, order: ExportOrder, scene: Scene) -> Object:
    rig = add_result(bpy.context, read_result(job), use_camera=False)
    for name, motion in order.clips.items():
        set_frame_rate(scene, motion.fps)
        scene.frame_start, scene.frame_end, scene.frame_current = 0, len(motion) - 1, 0
        if order.stand_in.suffix.lower() not in RIGGED_SUFFIXES:  # which key a copy instead
            key_motion(rig, motion, name, 0)
    return rig
