"""Exporting a person: what goes into the file, and in which frames."""

import re
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Context, Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.errors import BodycastError
from bodycast_core.motion import Motion, resample
from bodycast_core.motion.parameters import (
    SmplxPerson,
    add_on_rate,
    require_smplx,
    write_parameters,
)
from bodycast_core.options import (
    PARAMETER_SUFFIXES,
    RIGGED_SUFFIXES,
    STILL_SUFFIXES,
    ExportOptions,
)
from bodycast_core.process.staging import staged

from ..person import rigify
from ..person.outfit import update_covers
from ..scene import actions
from ..scene.axes import metres_per_unit
from ..scene.bodies import expression_keys, model_of, shape_keys, skinned_meshes
from ..scene.compat import action_curves, require_addon
from ..scene.rigs import model_joints, motion_of_bones
from .character import build_character
from .export_scene import export_scene, picture_nodes
from .formats import write_as_shown, write_rigged
from .members import deformer, shown_members
from .pieces import add_piece, prop_pieces

_ADDONS = {".fbx": "io_scene_fbx", ".glb": "io_scene_gltf2"}
_CENTIMETRE = 0.01
_STILL = 1e-4  # a bone's matrix that changes less does not move


def prepare_export(rig: Object, path: Path, options: ExportOptions) -> list[Object]:
    """Refuse what cannot be written, and pack fresh paint. Gives the objects that render."""
    _require_writer(options.check(path))
    update_covers(rig.children)
    shown = shown_members(rig)
    if not shown:
        raise BodycastError(f"{rig.name} has no mesh that renders.")
    for image in (node.image for node in picture_nodes(shown)):
        if image.is_dirty and (image.packed_file or image.source == "GENERATED"):
            image.pack()  # writers take the packed bytes
    return shown


def export_person(context: Context, rig: Object, path: Path, options: ExportOptions) -> None:
    """Write the file that the suffix names. An animated person plays the scene's frames."""
    options.check(path)
    with staged(path) as stand_in:
        write_person(context, rig, stand_in, options)


def write_person(context: Context, rig: Object, stand_in: Path, options: ExportOptions) -> None:
    """Do as `export_person`, into a file that the caller has staged."""
    shown = prepare_export(rig, stand_in, options)
    suffix, unit = stand_in.suffix.lower(), metres_per_unit(context)
    skinned = [each for each in shown if deformer(each, rig)]
    if suffix in RIGGED_SUFFIXES and not skinned and options != ExportOptions():
        raise BodycastError("A scan has no rig. These options are for an avatar or a body.")
    player = (rigify.is_driven(rig) and rigify.controls_of(rig)) or rig
    scene, is_keyed = context.scene, _is_keyed(player, skinned)
    if suffix in PARAMETER_SUFFIXES:
        motion = actions.present_pose(rig) if suffix == ".pkl" else _motion(scene, rig, is_keyed)
        _write_parameters(rig, stand_in, motion, unit, options.amass)
    elif suffix in RIGGED_SUFFIXES:
        action = player.animation_data and player.animation_data.action
        clip, scale = action.name if action else rig.name, abs(rig.matrix_world.to_scale().z)
        motion = _motion(scene, rig, is_keyed) if skinned else actions.present_pose(rig)
        with export_scene(context) as temporary:
            if suffix == ".fbx":
                temporary.scene.unit_settings.scale_length = _CENTIMETRE
                unit /= _CENTIMETRE
            if skinned:
                build_character(temporary, rig, shown, motion, clip, options, scale * unit)
            else:
                for piece in prop_pieces(temporary, shown, rig, False):
                    added = add_piece(temporary, piece.moved(scale * unit * np.eye(4)))
                    temporary.name(added, piece.source.name)
            write_rigged(temporary, stand_in, len(motion) > 1, clip, options.game)
    else:
        moves = suffix not in STILL_SUFFIXES and (
            is_keyed
            or any(map(actions.is_animated, shown))
            or _played_bones(scene, rig, False) is not None
        )
        with export_scene(context) as temporary:
            write_as_shown(temporary, rig, shown, stand_in, moves, unit)


def _require_writer(suffix: str) -> None:
    built = bpy.app.build_options
    if (suffix.startswith(".usd") and not built.usd) or (suffix == ".abc" and not built.alembic):
        raise BodycastError(f"This build of Blender cannot write {suffix}. blender.org's can.")
    if suffix in _ADDONS:
        require_addon(_ADDONS[suffix])


def _is_keyed(player: Object, objects: list[Object]) -> bool:
    faces = [each.data.shape_keys for each in objects if each.type == "MESH"]
    return actions.is_animated(player) or any(map(action_curves, filter(None, faces)))


def _played_bones(scene: Scene, rig: Object, is_keyed: bool) -> Array | None:
    """The bones' (N, B, 4, 4) matrices, if they are keyed or anything moves them, as IK may.

    They include the armature object's own travel since the scene's first frame.
    """
    frames = range(scene.frame_start, scene.frame_end + 1)
    if len(frames) < 2 or not (bpy.data.actions or rig.animation_data):
        return None
    matrices, places = actions.sample_bones(rig, frames, actions.frame_rate(scene))
    matrices = (np.linalg.pinv(places[0]) @ places)[:, None] @ matrices
    return matrices if is_keyed or np.ptp(matrices, axis=0).max() > _STILL else None


def _motion(scene: Scene, rig: Object, is_keyed: bool) -> Motion:
    """The scene's frames, or else the present pose."""
    if (matrices := _played_bones(scene, rig, is_keyed)) is None:
        return actions.present_pose(rig)
    joints = [rig.pose.bones.find(name) for name in JOINT_NAMES]
    return motion_of_bones(rig, matrices[:, joints], actions.frame_rate(scene))


def _write_parameters(rig: Object, path: Path, motion: Motion, unit: float, amass: bool) -> None:
    kind, gender, relaxed_hands = model_of(rig)
    require_smplx(kind)
    body = skinned_meshes(rig)[0]
    expressions = [key for key in expression_keys(body) if re.fullmatch(r"Exp\d+", key.name)]
    shape, expression = (
        np.array([key.value for key in keys]) for keys in (shape_keys(body), expressions)
    )
    person = SmplxPerson(gender, shape, expression, unit * model_joints(rig)[0], relaxed_hands)
    motion = Motion(motion.pose_rotvecs, unit * motion.translation, motion.fps)
    if amass:
        motion = resample(motion, add_on_rate(motion.fps))
    write_parameters(path, person, motion, amass)
