"""The panel's export: a copy of the person goes to a background Blender, which writes the file."""

import json
from dataclasses import asdict
from pathlib import Path

from bpy.types import Object

from bodycast_core.export_options import ExportOptions
from bodycast_core.staging import staged

from .. import errands
from ..scene_copy import can_copy, write_copy
from .writers import prepare_export


def can_hand_over(rig: Object) -> bool:
    return can_copy([rig, *rig.children_recursive])


def start_export(rig: Object, path: Path, options: ExportOptions) -> None:
    prepare_export(rig, path, options)
    errands.start("export", str(path), _steps(rig, path, options))


def _steps(rig: Object, path: Path, options: ExportOptions) -> errands.Steps:
    """Only the first step touches the rig. The file is put in place here, once it is whole."""
    with staged(path) as stand_in, errands.scratch_folder() as job:
        write_copy(job, [rig, *rig.children_recursive])
        order = {"path": str(stand_in), "options": asdict(options)}
        (job / "order.json").write_text(json.dumps(order))
        stage, host = f"Exporting {path.name}", errands.background_blender()
        yield from errands.in_child(stage, host, "exporting.job", job, stand_in.parent)
    return f"Exported {path.name}"
