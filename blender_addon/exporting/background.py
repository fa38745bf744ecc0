"""The panel's export: a copy of the person goes to a background Blender, which writes the file."""

from pathlib import Path

import bpy
from bpy.types import Object

from bodycast_core.export.order import ExportOrder
from bodycast_core.motion import Motion
from bodycast_core.options import ExportOptions
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import staged

from ..jobs import runner
from ..jobs.scene_copy import can_copy, write_copy
from ..jobs.subprocess_job import background_blender, in_child
from ..ui.widgets import Notice
from .clips import AS_IN_SCENE, ClipChoice
from .export_scene import picture_nodes
from .members import members
from .writers import prepare_export


def can_export_in_background(rig: Object) -> bool:
    """Whether another Blender can export the person. Unsaved paint lives in this one alone."""
    objects = members(rig)
    images = [node.image for node in picture_nodes(objects)]
    unsaved = (each.is_dirty and each.source == "FILE" and not each.packed_file for each in images)
    return can_copy(objects) and not any(unsaved)


def start_export(
    rig: Object, path: Path, options: ExportOptions, choice: ClipChoice = AS_IN_SCENE
) -> None:
    prepare_export(rig, path, options)
    clips = choice.sample(bpy.context.scene, rig, path)
    runner.start("person/export", str(path), _steps(rig, path, options, clips))


def _steps(
    rig: Object, path: Path, options: ExportOptions, clips: dict[str, Motion]
) -> runner.Steps:
    """Export in a child process, and put the whole file in place. Only step one needs the rig."""
    with staged(path) as stand_in, scratch_folder() as job:
        write_copy(job, members(rig))
        ExportOrder(stand_in, options, clips).save(job)
        stage, host = f"Exporting {path.name}", background_blender()
        yield from in_child(stage, host, "exporting.job", job, stand_in.parent)
    return [Notice(f"Exported {path.name}")]
