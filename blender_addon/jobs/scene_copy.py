"""Some of the scene's objects, with its units and frames, in a folder for a background Blender."""

import json
from collections.abc import Sequence
from pathlib import Path

import bpy
from bpy.types import Object

from bodycast_core.errors import BodycastError

from ..scene.axes import metres_per_unit


def can_copy(objects: Sequence[Object]) -> bool:
    """Whether another Blender can use them: it has no linked files, and runs no drivers' code."""
    if any(each.library or each.override_library for each in objects):
        return False
    blocks = (*bpy.data.objects, *bpy.data.armatures, *bpy.data.shape_keys)
    curves = (c for each in blocks if each.animation_data for c in each.animation_data.drivers)
    return all(c.driver.type != "SCRIPTED" or c.driver.is_simple_expression for c in curves)


def write_copy(folder: Path, objects: Sequence[Object]) -> None:
    scene = bpy.context.scene
    notes = {
        "objects": [each.name for each in objects],
        "metres_per_unit": metres_per_unit(bpy.context),
        "rate": (scene.render.fps, scene.render.fps_base),
        "frames": (scene.frame_end, scene.frame_start, scene.frame_current),
    }
    try:
        (folder / "copy.json").write_text(json.dumps(notes))
        bpy.data.libraries.write(str(folder / "copy.blend"), set(objects), path_remap="ABSOLUTE")
    except OSError as error:
        raise BodycastError(
            f"Cannot write to the temporary folder {folder.parent}, which may be full: {error}"
        ) from error


def append_copy(folder: Path) -> Object:
    """Load a copy into the scene, and give the first of its objects."""
    notes, scene = json.loads((folder / "copy.json").read_bytes()), bpy.context.scene
    scene.unit_settings.scale_length = notes["metres_per_unit"]
    scene.render.fps, scene.render.fps_base = notes["rate"]
    scene.frame_end, scene.frame_start, scene.frame_current = notes["frames"]
    with bpy.data.libraries.load(str(folder / "copy.blend")) as (_, loaded):
        loaded.objects = notes["objects"]
    for each in loaded.objects:
        scene.collection.objects.link(each)
    return loaded.objects[0]
