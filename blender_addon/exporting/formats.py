"""Writing the export's scene as USD, Alembic, OBJ or PLY, through Blender's own operators."""

import re
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import side_file

from ..scene.meshes import add_object
from .completeness import require_room, written_whole
from .export_scene import ExportScene
from .pieces import add_piece, joined, prop_pieces
from .private_paths import strip_alembic


def write_as_shown(
    temporary: ExportScene,
    rig: Object,
    objects: list[Object],
    path: Path,
    moves: bool,
    scale: float,
) -> None:
    """Write the deformed meshes, with their correctives and modifiers, as Alembic, OBJ or PLY."""
    suffix = path.suffix.lower()
    axes = {"forward_axis": "NEGATIVE_Z", "up_axis": "Y", "global_scale": scale}
    if suffix == ".ply":
        _write_ply(temporary, rig, objects, path, axes)
        return
    with temporary.showing(objects):
        for each in objects:
            each.select_set(True)
        if suffix == ".abc":
            _write_alembic(temporary, path, moves, scale)
        else:
            _write_obj(temporary, path, axes)


def write_usd(temporary: ExportScene, path: Path, moves: bool) -> None:
    with scratch_folder(path.parent) as inner:
        is_package = path.suffix.lower() == ".usdz"  # which holds its own copies
        pictures = temporary.unpack_pictures(inner / path.name if is_package else path, "textures")
        with written_whole(path, pictures):
            bpy.ops.wm.usd_export(
                filepath=str(path),
                export_animation=moves,
                export_custom_properties=False,
                convert_orientation=True,
                export_global_forward_selection="NEGATIVE_Z",
                export_global_up_selection="Y",
            )


def _write_alembic(temporary: ExportScene, path: Path, moves: bool, scale: float) -> None:
    scene = temporary.scene
    start, end = (scene.frame_start, scene.frame_end) if moves else (scene.frame_current,) * 2
    for text in [each for each in scene.objects if each.type == "FONT"]:  # which it leaves out
        drawn = text.evaluated_get(bpy.context.evaluated_depsgraph_get())
        letters = add_object(text.name, bpy.data.meshes.new_from_object(drawn), scene.collection)
        letters.parent = text
        letters.select_set(True)
    require_room(path, _alembic_bytes(end - start + 1))  # a write that fails can abort Blender
    with written_whole(path):
        bpy.ops.wm.alembic_export(
            filepath=str(path),
            start=start,
            end=end,
            selected=True,
            flatten=True,
            curves_as_mesh=True,
            export_custom_properties=False,
            global_scale=scale,
        )
    strip_alembic(path)


def _alembic_bytes(frame_count: int) -> int:
    """A little more than the scene's meshes take, as they render."""
    total = 0
    for drawn in bpy.context.evaluated_depsgraph_get().object_instances:
        if drawn.object.type == "MESH":
            mesh = drawn.object.data
            normals = 0 if mesh.normals_domain == "POINT" else len(mesh.loops)
            each_frame = 12 * (len(mesh.vertices) + normals) + 1000
            size = 24 * len(mesh.loops) + (frame_count + 1) * each_frame
            for modifier in drawn.object.modifiers:
                if modifier.type in ("SUBSURF", "MULTIRES") and modifier.show_render:
                    shown = modifier.levels * modifier.show_viewport
                    size *= 4 ** max(modifier.render_levels - shown, 0)
            total += size
    return total


def _write_ply(
    temporary: ExportScene, rig: Object, objects: list[Object], path: Path, axes: dict[str, object]
) -> None:
    """Write PLY as one joined mesh: given the objects themselves, Blender's writer can crash."""
    pieces = prop_pieces(temporary, objects, rig, False)
    joined([add_piece(temporary, each.moved(np.array(rig.matrix_world))) for each in pieces])
    with written_whole(path):
        bpy.ops.wm.ply_export(filepath=str(path), **axes)


def _write_obj(temporary: ExportScene, path: Path, axes: dict[str, object]) -> None:
    """Write OBJ, and rename its .mtl, which Blender names after it, to a free side file."""
    temporary.unpack_pictures(path)
    with scratch_folder(path.parent) as inner:
        draft, materials = inner / "draft.obj", inner / "draft.mtl"
        with written_whole(draft):
            bpy.ops.wm.obj_export(
                filepath=str(draft), export_selected_objects=True, path_mode="STRIP", **axes
            )
        text = draft.read_bytes()
        if materials.exists():
            library = re.sub(rb"\A(#.*\n)+", b"", materials.read_bytes())  # it names the .blend
            name = side_file(path, f"{path.stem}.mtl", library).name
            text = text.replace(b"mtllib draft.mtl", f"mtllib {name}".encode(), 1)
    path.write_bytes(text)
