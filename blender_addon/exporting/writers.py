"""Exporting a person, through Blender's own writers."""

import math
import re
import tempfile
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from bodycast_core.errors import BodycastError
from bodycast_core.export_options import (
    PARAMETER_SUFFIXES,
    RIGGED_SUFFIXES,
    STILL_SUFFIXES,
    ExportOptions,
)
from bodycast_core.motion import Motion
from bodycast_core.motion.parameters import SmplxPerson, require_smplx, write_parameters
from bodycast_core.staging import staged

from .. import rigify
from ..importer import metres_per_unit
from ..scene import actions
from ..scene.bodies import expression_keys, model_of, shape_keys, skinned_meshes
from ..scene.compat import action_curves, require_addon
from ..scene.rigs import rest_joints
from .character import build_character
from .workshop import Workshop, picture_nodes, workshop

_ADDONS = {".fbx": "io_scene_fbx", ".glb": "io_scene_gltf2"}
_CENTIMETRE = 0.01
_Z_UP_FROM_Y_UP = Matrix.Rotation(math.pi / 2, 4, "X")


def prepare_export(rig: Object, path: Path, options: ExportOptions) -> list[Object]:
    """Refuse what cannot be written, and pack fresh paint. Gives the meshes that render."""
    _require_writer(options.check(path))
    shown = [each for each in rig.children if each.type == "MESH" and not each.hide_render]
    if not shown:
        raise BodycastError(f"{rig.name} has no mesh that renders.")
    for image in (node.image for node in picture_nodes(shown)):
        if image.is_dirty and (image.packed_file or image.source == "GENERATED"):
            image.pack()  # writers take the packed bytes
    return shown


def export_person(context: Context, rig: Object, path: Path, options: ExportOptions) -> None:
    """Write the file that the suffix names. An animated person plays the scene's frames."""
    shown = prepare_export(rig, path, options)
    suffix, unit = path.suffix.lower(), metres_per_unit(context)
    skinned = [each for each in skinned_meshes(rig) if each in shown]
    if suffix in RIGGED_SUFFIXES and not skinned and options != ExportOptions():
        raise BodycastError("A scan has no rig. These options are for an avatar or a body.")
    player = (rigify.is_driven(rig) and rigify.controls_of(rig)) or rig
    faces = [each.data.shape_keys for each in skinned if each.data.shape_keys]
    moves = actions.is_animated(player) or any(map(action_curves, faces))
    moves &= bool(skinned) and suffix not in STILL_SUFFIXES
    moves &= context.scene.frame_end > context.scene.frame_start
    action = player.animation_data and player.animation_data.action

    with staged(path) as stand_in:
        if suffix in PARAMETER_SUFFIXES:
            _write_parameters(rig, stand_in, _motion(context, rig, moves), unit, options.amass)
            return
        motion = _motion(context, rig, moves) if suffix in RIGGED_SUFFIXES else None
        with workshop(context) as shop:
            if suffix == ".fbx":
                shop.scene.unit_settings.scale_length = _CENTIMETRE
                unit /= _CENTIMETRE
            clip = action.name if action else rig.name
            if motion is not None and skinned:
                root = build_character(shop, rig, skinned, motion, clip, options, unit)
                _write_rigged(shop, root, stand_in, moves, clip, options.game)
            elif motion is not None:
                _write_rigged(shop, _scan_copy(shop, shown[0], unit), stand_in, False, clip, False)
            else:
                _write_as_shown(shop, shown, stand_in, moves, unit)


def _require_writer(suffix: str) -> None:
    built = bpy.app.build_options
    if (suffix.startswith(".usd") and not built.usd) or (suffix == ".abc" and not built.alembic):
        raise BodycastError(f"This build of Blender cannot write {suffix}. blender.org's can.")
    if suffix in _ADDONS:
        require_addon(_ADDONS[suffix])


def _motion(context: Context, rig: Object, moves: bool) -> Motion:
    scene = context.scene
    if not moves:
        return actions.present_pose(rig)
    frames = range(scene.frame_start, scene.frame_end + 1)
    return actions.played_motion(rig, frames, actions.frame_rate(scene))


def _write_parameters(rig: Object, path: Path, motion: Motion, unit: float, amass: bool) -> None:
    kind, gender, relaxed_hands = model_of(rig)
    require_smplx(kind)
    body = skinned_meshes(rig)[0]
    expressions = [key for key in expression_keys(body) if re.fullmatch(r"Exp\d+", key.name)]
    shape, expression = (
        np.array([key.value for key in keys]) for keys in (shape_keys(body), expressions)
    )
    person = SmplxPerson(gender, shape, expression, unit * rest_joints(rig)[0], relaxed_hands)
    in_metres = Motion(motion.pose_rotvecs, unit * motion.translation, motion.fps)
    write_parameters(path, person, in_metres, amass)


def _scan_copy(shop: Workshop, scan: Object, scale: float) -> Object:
    copy = bpy.data.objects.new(scan.name, scan.data.copy())
    copy.data.transform(Matrix.Scale(scale, 4) @ scan.matrix_local)
    shop.scene.collection.objects.link(copy)
    shop.name(copy, scan.name)
    return copy


def _write_rigged(
    shop: Workshop, root: Object, path: Path, moves: bool, clip: str, game: bool
) -> None:
    """Write all of the workshop's scene."""
    suffix = path.suffix.lower()
    shop.name(shop.scene, clip)  # FBX names its take so
    for mesh in root.children:  # or each frame would deform it, for nothing
        mesh.modifiers[0].show_viewport = suffix.startswith(".usd")
    if suffix == ".fbx":
        _write_fbx(shop, root, path, moves, game)
    elif suffix == ".glb":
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
    else:
        _write_usd(shop, path, moves)


def _write_usd(shop: Workshop, path: Path, moves: bool) -> None:
    with tempfile.TemporaryDirectory() as pictures:  # the writer makes its own copies
        shop.unpack_pictures(Path(pictures), path.stem)
        bpy.ops.wm.usd_export(
            filepath=str(path),
            export_animation=moves,
            export_custom_properties=False,
            convert_orientation=True,
            export_global_forward_selection="NEGATIVE_Z",
            export_global_up_selection="Y",
        )


def _write_fbx(shop: Workshop, root: Object, path: Path, moves: bool, game: bool) -> None:
    """In centimetres and Y-up throughout, so that no node needs a scale or a turn."""
    root.data.transform(_Z_UP_FROM_Y_UP.inverted())
    for mesh in root.children:
        mesh.data.transform(_Z_UP_FROM_Y_UP.inverted(), shape_keys=True)
    root.matrix_world = _Z_UP_FROM_Y_UP
    if game and moves:  # engines take the pose of the present frame for the model's own
        last = shop.scene.frame_end
        shop.scene.frame_current = last + 1
        for curve in action_curves(root):
            is_w = curve.data_path.endswith("quaternion") and curve.array_index == 0
            curve.keyframe_points.insert(last, curve.evaluate(last))
            curve.keyframe_points.insert(last + 1, float(is_w))
    shop.scene.frame_set(shop.scene.frame_current)
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        use_mesh_modifiers=False,
        mesh_smooth_type="FACE",  # Unreal warns of a file without smoothing groups
        use_tspace=True,
        add_leaf_bones=False,
        bake_anim=moves,
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0.01,  # at 0, the clip would also hold every expression still
        path_mode="COPY",
        embed_textures=True,
    )


def _write_as_shown(
    shop: Workshop, meshes: list[Object], path: Path, moves: bool, scale: float
) -> None:
    """The deformed meshes themselves, with their correctives and modifiers."""
    suffix, scene = path.suffix.lower(), shop.scene
    for mesh in meshes:
        scene.collection.objects.link(mesh)
        mesh.select_set(True)
    axes = {"forward_axis": "NEGATIVE_Z", "up_axis": "Y", "global_scale": scale}
    if suffix == ".abc":
        now = scene.frame_current
        start, end = (scene.frame_start, scene.frame_end) if moves else (now, now)
        bpy.ops.wm.alembic_export(
            filepath=str(path),
            start=start,
            end=end,
            selected=True,
            flatten=True,
            export_custom_properties=False,
            global_scale=scale,
        )
    elif suffix == ".obj":
        shop.unpack_pictures(path.parent, path.stem)
        bpy.ops.wm.obj_export(
            filepath=str(path), export_selected_objects=True, path_mode="STRIP", **axes
        )
    else:
        bpy.ops.wm.ply_export(filepath=str(path), export_selected_objects=True, **axes)
