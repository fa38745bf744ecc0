"""The panel's export: a copy of the person goes to a background Blender, which writes the file."""

import json
from dataclasses import asdict
from pathlib import Path

from bpy.types import Object

from bodycast_core.options import ExportOptions
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import staged

from ..jobs import runner as errands
from ..jobs.scene_copy import can_copy, write_copy
from .export_scene import picture_nodes
from .members import members
from .writers import prepare_export


def can_export_in_background(rig: Object) -> bool:
    """Paint on an image file that is not saved yet lives in this Blender alone."""
    objects = members(rig)
    images = [node.image for node in picture_nodes(objects)]
    unsaved = (each.is_dirty and each.source == "FILE" and not each.packed_file for each in images)
    return can_copy(objects) and not any(unsaved)


def start_export(rig: Object, path: Path, options: ExportOptions) -> None:
    prepare_export(rig, path, options)
    errands.start("export", str(path), _steps(rig, path, options))


def _steps(rig: Object, path: Path, options: ExportOptions) -> errands.Steps:
    """Only the first step touches the rig. The file is put in place here, once it is whole."""
    with staged(path) as stand_in, scratch_folder() as job:
        write_copy(job, members(rig))
        order = {"path": str(stand_in), "options": asdict(options)}
        (job / "order.json").write_text(json.dumps(order))
        stage, host = f"Exporting {path.name}", errands.background_blender()
        yield from errands.in_child(stage, host, "exporting.job", job, stand_in.parent)
    return f"Exported {path.name}"
