"""Writing the export's scene in each format, through Blender's own operators."""

import json
import math
import re
import struct
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import side_file

from ..scene.compat import action_curves
from ..scene.meshes import add_object
from .completeness import require_room, written_whole
from .export_scene import ExportScene
from .pieces import add_piece, joined, prop_pieces
from .private_paths import strip_alembic, strip_fbx

_Z_UP_FROM_Y_UP = Matrix.Rotation(math.pi / 2, 4, "X")


def write_rigged(temporary: ExportScene, path: Path, moves: bool, clip: str, game: bool) -> None:
    """Write all of the scene as FBX, glTF or USD."""
    suffix = path.suffix.lower()
    temporary.name(temporary.scene, clip)  # FBX names its take so
    for each in temporary.scene.objects:
        for skinning in each.modifiers:  # or each frame would deform the mesh, for nothing
            skinning.show_viewport = suffix.startswith(".usd")
    if suffix == ".fbx":
        _write_fbx(temporary, path, moves, game)
    elif suffix == ".glb":
        _write_gltf(path, moves, game)
    else:
        _write_usd(temporary, path, moves)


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


def _write_gltf(path: Path, moves: bool, game: bool) -> None:
    with written_whole(path):
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            use_active_scene=True,
            export_animations=moves,
            export_animation_mode="SCENE",
            export_anim_scene_split_object=False,
            export_anim_slide_to_zero=True,
            export_frame_range=True,
            export_rest_position_armature=game or moves,
            export_all_influences=not game,
            export_tangents=True,
            export_morph_normal=False,
        )
    _name_skeleton_root(path)


def _name_skeleton_root(path: Path) -> None:
    """Make the armature's node the skin's `skeleton`, which Blender's writer leaves out.

    Without it, Blender's importer moves the rest pose to the posed pelvis.
    """
    content = path.read_bytes()
    (length,) = struct.unpack_from("<I", content, 12)
    document, buffer = json.loads(content[20 : 20 + length]), content[20 + length :]
    for skin in document.get("skins", ()):
        children = [node.get("children", ()) for node in document["nodes"]]
        skin["skeleton"] = next(n for n, each in enumerate(children) if skin["joints"][0] in each)
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    sizes = struct.pack("<II", 20 + len(text) + len(buffer), len(text))
    path.write_bytes(b"".join([content[:8], sizes, b"JSON", text, buffer]))


def _write_usd(temporary: ExportScene, path: Path, moves: bool) -> None:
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


def _write_fbx(temporary: ExportScene, path: Path, moves: bool, game: bool) -> None:
    """Write FBX in centimetres and Y-up throughout, so that no node needs a scale or a turn."""
    for each in temporary.scene.objects:
        keys = {"shape_keys": True} if each.type == "MESH" else {}
        each.data.transform(_Z_UP_FROM_Y_UP.inverted(), **keys)
        each.data.update_tag()  # or bones that nothing poses would stay where they were
        if each.parent is None:
            each.matrix_world = _Z_UP_FROM_Y_UP
        if game and moves and each.type == "ARMATURE":
            _rest_after_the_clip(temporary, each)
    temporary.scene.frame_set(temporary.scene.frame_current)
    with scratch_folder(path.parent) as inner:
        temporary.unpack_pictures(inner / path.name)
        with written_whole(path):
            bpy.ops.export_scene.fbx(
                filepath=str(path),
                use_mesh_modifiers=False,
                mesh_smooth_type="FACE",  # Unreal warns of a file without smoothing groups
                use_tspace=True,
                add_leaf_bones=False,
                bake_anim=moves,
                bake_anim_use_nla_strips=False,
                bake_anim_use_all_actions=False,
                bake_anim_simplify_factor=0.01,  # at 0, the clip would hold every expression still
                path_mode="COPY",
                embed_textures=True,
            )
    strip_fbx(path)


def _rest_after_the_clip(temporary: ExportScene, rig: Object) -> None:
    """Engines take the pose of the present frame for the model's own."""
    last = temporary.scene.frame_end
    temporary.scene.frame_current = last + 1
    for curve in action_curves(rig):
        is_w = curve.data_path.endswith("quaternion") and curve.array_index == 0
        curve.keyframe_points.insert(last, curve.evaluate(last))
        curve.keyframe_points.insert(last + 1, float(is_w))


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
