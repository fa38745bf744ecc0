"""The panel's export: a copy of the person goes to a background Blender, which writes the file."""

import json
from dataclasses import asdict
from pathlib import Path

import bpy
from bpy.types import Object

from bodycast_core.export_options import ExportOptions
from bodycast_core.staging import staged

from .. import errands
from ..importer import metres_per_unit
from .writers import prepare_export


def can_hand_over(rig: Object) -> bool:
    """The other Blender has no copy of a linked person's file, and runs no driver's Python."""
    if any(each.library or each.override_library for each in (rig, *rig.children_recursive)):
        return False
    blocks = (*bpy.data.objects, *bpy.data.armatures, *bpy.data.shape_keys)
    curves = (c for each in blocks if each.animation_data for c in each.animation_data.drivers)
    return all(c.driver.type != "SCRIPTED" or c.driver.is_simple_expression for c in curves)


def start_export(rig: Object, path: Path, options: ExportOptions) -> None:
    prepare_export(rig, path, options)
    errands.start("export", str(path), _steps(rig, path, options))


def _steps(rig: Object, path: Path, options: ExportOptions) -> errands.Steps:
    """Only the first step touches the rig. The file is put in place here, once it is whole."""
    with staged(path) as stand_in, errands.scratch_folder() as job:
        _write_job(job, rig, stand_in, options)
        stage, host = f"Exporting {path.name}", errands.background_blender()
        yield from errands.in_child(stage, host, "exporting.job", job, stand_in.parent)
    return f"Exported {path.name}"


def _write_job(job: Path, rig: Object, path: Path, options: ExportOptions) -> None:
    scene, objects = bpy.context.scene, [rig, *rig.children_recursive]
    order = {
        "path": str(path),
        "options": asdict(options),
        "objects": [each.name for each in objects],
        "metres_per_unit": metres_per_unit(bpy.context),
        "rate": (scene.render.fps, scene.render.fps_base),
        "frames": (scene.frame_end, scene.frame_start, scene.frame_current),
    }
    (job / "order.json").write_text(json.dumps(order))
    bpy.data.libraries.write(str(job / "person.blend"), set(objects), path_remap="ABSOLUTE")
