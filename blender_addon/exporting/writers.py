"""Exporting a person: what goes into the file, and which writer takes it."""

import re
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Context, Object

from bodycast_core.errors import BodycastError
from bodycast_core.export.bvh import write_bvh
from bodycast_core.export.order import ExportOrder
from bodycast_core.export.skeleton import RestPose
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

from ..person.outfit import update_covers
from ..scene import actions
from ..scene.axes import metres_per_unit
from ..scene.bodies import expression_keys, model_of, shape_keys, skinned_meshes
from ..scene.compat import action_curves, require_addon
from ..scene.rigs import model_joints, rest_joints, rest_rotations
from .armature import key_clips
from .character import build_character
from .clips import AS_IN_SCENE, ClipChoice, scene_clip
from .export_scene import export_scene, picture_nodes
from .fbx import write_fbx
from .formats import write_as_shown, write_usd
from .gltf import write_gltf
from .members import deformer, shown_members
from .pieces import add_piece, prop_pieces

_ADDONS = {".fbx": "io_scene_fbx", ".glb": "io_scene_gltf2", ".vrm": "io_scene_gltf2"}
_CENTIMETRE = 0.01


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


def export_person(
    context: Context,
    rig: Object,
    path: Path,
    options: ExportOptions,
    choice: ClipChoice = AS_IN_SCENE,
) -> None:
    """Write the file that the suffix names. An animated person plays the scene's frames."""
    options.check(path)
    clips = choice.sample(context.scene, rig, path)
    with staged(path) as stand_in:
        write_person(context, rig, ExportOrder(stand_in, options, clips))


def write_person(context: Context, rig: Object, order: ExportOrder) -> None:
    """Do as `export_person`, into a file that the caller has staged."""
    path, options = order.stand_in, order.options
    shown = prepare_export(rig, path, options)
    suffix, unit = path.suffix.lower(), metres_per_unit(context)
    holds_clips = suffix not in (*STILL_SUFFIXES, ".vrm")
    clips = (order.clips or scene_clip(context.scene, rig)) if holds_clips else {}
    scale = unit * abs(rig.matrix_world.to_scale().z)
    if suffix in RIGGED_SUFFIXES:
        _write_rigged(context, rig, shown, replace(order, clips=clips), scale)
    elif suffix in (*PARAMETER_SUFFIXES, ".bvh"):
        (motion,) = clips.values() or [actions.present_pose(rig)]
        if suffix == ".bvh":
            rest = RestPose(scale * rest_joints(rig), rest_rotations(rig))
            write_bvh(path, rest, replace(motion, translation=scale * motion.translation))
        else:
            _write_parameters(rig, path, motion, unit, options.amass)
    else:
        moves = holds_clips and (bool(clips) or any(map(_is_keyed, shown)))
        with export_scene(context) as temporary:
            write_as_shown(temporary, rig, shown, path, moves, unit)


def _write_rigged(
    context: Context, rig: Object, shown: list[Object], order: ExportOrder, scale: float
) -> None:
    """Write glTF, VRM, FBX or USD, of a copy with lengths in metres of `scale` times the rig's."""
    suffix, character = order.stand_in.suffix.lower(), None
    is_skinned = any(deformer(each, rig) for each in shown)
    if not is_skinned and (order.options != ExportOptions() or suffix == ".vrm"):
        raise BodycastError("A scan has no rig. These options are for an avatar or a body.")
    pose = actions.present_pose(rig)
    with export_scene(context) as temporary:
        if suffix == ".fbx":
            temporary.scene.unit_settings.scale_length = _CENTIMETRE
            scale /= _CENTIMETRE
        if is_skinned:
            character = build_character(temporary, rig, shown, pose, order, scale)
        else:
            for piece in prop_pieces(temporary, shown, rig, False):
                temporary.name(add_piece(temporary, piece.moved(scale * np.eye(4))), piece.name)
        temporary.name(temporary.scene, next(iter(order.clips), "Scene"))  # FBX's take is named so
        if suffix == ".fbx":
            write_fbx(temporary, character, order)
        elif suffix in (".glb", ".vrm"):
            write_gltf(temporary, character, order)
        else:
            if character and character.clips:
                key_clips(temporary, character.armature, character.rig.skeleton, character.clips)
            write_usd(temporary, order.stand_in, bool(character and character.clips))


def _require_writer(suffix: str) -> None:
    built = bpy.app.build_options
    if (suffix.startswith(".usd") and not built.usd) or (suffix == ".abc" and not built.alembic):
        raise BodycastError(f"This build of Blender cannot write {suffix}. blender.org's can.")
    if suffix in _ADDONS:
        require_addon(_ADDONS[suffix])


def _is_keyed(member: Object) -> bool:
    keys = member.data.shape_keys if member.type == "MESH" else None
    return actions.is_animated(member) or bool(keys and action_curves(keys))


def _write_parameters(rig: Object, path: Path, motion: Motion, unit: float, amass: bool) -> None:
    kind, gender, relaxed_hands = model_of(rig)
    require_smplx(kind)
    body = skinned_meshes(rig)[0]
    expressions = [key for key in expression_keys(body) if re.fullmatch(r"Exp\d+", key.name)]
    shape, expression = (
        np.array([key.value for key in keys]) for keys in (shape_keys(body), expressions)
    )
    person = SmplxPerson(gender, shape, expression, unit * model_joints(rig)[0], relaxed_hands)
    motion = replace(motion, translation=unit * motion.translation)
    if amass:
        motion = resample(motion, add_on_rate(motion.fps))
    write_parameters(path, person, motion, amass)
