"""A clean copy of a person for engines: 55 bones, the shape baked in and the expressions kept."""

from dataclasses import replace

import numpy as np
from bpy.types import ID, Object

from bodycast_core.arrays import Array
from bodycast_core.body.model import chain_joints
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.motion import Motion
from bodycast_core.motion.bone_names import MIXAMO_NAMES
from bodycast_core.options import ExportOptions

from ..person.parts import textures_of
from ..scene import actions, meshes, rigs
from ..scene.bodies import ROLE, expression_keys
from ..scene.compat import share_action
from .export_scene import ExportScene
from .members import deformer
from .pieces import ExportMesh, add_piece, prop_pieces, skinned_piece
from .simplifying import baking_normals, can_bake, collapse, shares_to_keep, triangle_count

_GAME_INFLUENCES = 4
_RIG_NAME = "Armature"  # Unreal makes no bone of a node of this name


def build_character(
    temporary: ExportScene,
    rig: Object,
    sources: list[Object],
    motion: Motion,
    clip: str,
    options: ExportOptions,
    scale: float,
) -> Object:
    """Build the copy and give its armature, with lengths of `scale` times the rig's.

    It rests on the floor over the origin, wherever the rig's own rest pose is.
    """
    is_still = len(motion) == 1
    joints, rotations = rigs.rest_joints(rig), rigs.rest_rotations(rig)
    skinned = [each for each in sources if deformer(each, rig)]
    pieces = [
        skinned_piece(temporary, each, rig, is_still and not options.game) for each in skinned
    ]
    pieces = [each for each in pieces if len(each.mesh.polygons)]  # or all of it is covered
    pieces += prop_pieces(temporary, [each for each in sources if each not in skinned], rig, True)
    if options.game:
        turns = rotations.swapaxes(1, 2)
        straight = chain_joints(turns, joints) + joints[0]
        offsets = joints - (rotations @ straight[..., None])[..., 0]
        pieces = [_unposed(each, rotations, offsets) for each in pieces]
        joints, rotations = straight, turns @ rotations
    floor = min(each.vertices[:, 1].min() for each in pieces if not each.is_prop)
    origin = joints[0] * (1, 0, 1) + (0, floor, 0)

    copy = rigs.build_armature(
        _RIG_NAME, scale * (joints - origin), rotations, temporary.scene.collection
    )
    temporary.name(copy, _RIG_NAME)
    shares = shares_to_keep([triangle_count(each.mesh) for each in pieces], options.triangles)
    placed = []
    for each in pieces:
        vertices = each.vertices if each.weights is None else each.vertices - origin
        placed.append(replace(each, vertices=scale * vertices, morphs=scale * each.morphs))
    added = [add_piece(temporary, each) for each in placed]
    with baking_normals(_bake_groups(placed, added, shares)):
        for each, mesh, share in zip(placed, added, shares, strict=True):
            _finish_mesh(mesh, each, copy, share, options.game)
    for name, mesh in {p.source.name: m for p, m in zip(placed, added, strict=True)}.items():
        temporary.name(mesh, name)

    motion = Motion(motion.pose_rotvecs, scale * motion.translation, motion.fps)
    if not is_still:
        temporary.name(actions.key_motion(copy, motion, clip, temporary.scene.frame_start), clip)
    elif not options.game:
        rigs.hold(copy, motion)
    if options.mixamo_names:
        for name, mixamo_name in MIXAMO_NAMES.items():
            copy.data.bones[name].name = f"mixamorig:{mixamo_name}"
    return copy


def _unposed(bound: ExportMesh, turns: Array, offsets: Array) -> ExportMesh:
    """The mesh that the bones' (55, 3, 3) turns and (55, 3) offsets would pose as this one.

    Unlike a mesh that is posed into the T-pose, it is exact again when the arms come down.
    """
    if bound.weights is None:
        return bound
    undo = np.linalg.inv(np.tensordot(bound.weights, turns, 1)).astype(np.float32)
    vertices = (undo @ (bound.vertices - bound.weights @ offsets)[..., None])[..., 0]
    morphs = (undo @ bound.morphs.transpose(1, 2, 0)).transpose(2, 0, 1)
    return replace(bound, vertices=vertices, morphs=morphs)


def _bake_groups(
    pieces: list[ExportMesh], added: list[Object], shares: list[float]
) -> list[list[Object]]:
    """The meshes that need a baked normal map. Those on one atlas of Bodycast's share theirs.

    A prop's UVs may overlap or tile, so nothing can be baked into them.
    """
    groups: dict[ID, dict[Object, float]] = {}
    for piece, mesh, share in zip(pieces, added, shares, strict=True):
        if not piece.is_prop and can_bake(mesh):
            atlas = textures_of(mesh).get("albedo") if ROLE in piece.source else None
            groups.setdefault(atlas or mesh, {})[mesh] = share
    return [list(group) for group in groups.values() if min(group.values()) < 1]


def _finish_mesh(mesh: Object, placed: ExportMesh, rig: Object, share: float, game: bool) -> None:
    """Skin the mesh, with this share of its triangles if that is under one."""
    source, morphs, weights = placed.source, placed.morphs, placed.weights
    if weights is None:
        if share < 1:
            collapse(mesh, share, placed.vertices)
        mesh.parent = rig
        return
    if share < 1:
        carried = collapse(mesh, share, np.hstack([weights, *morphs]))
        weights = carried[:, :JOINT_COUNT]
        morphs = carried[:, JOINT_COUNT:].reshape(len(carried), len(morphs), 3).swapaxes(0, 1)
    if game:
        np.put_along_axis(weights, weights.argsort(1)[:, :-_GAME_INFLUENCES], 0, 1)
    rigs.skin_to(mesh, rig, weights / weights.sum(1, keepdims=True))
    if len(morphs):
        keys = expression_keys(source)
        values = np.array([0 if game or key.mute else key.value for key in keys])
        span = min(key.slider_min for key in keys), max(key.slider_max for key in keys)
        meshes.add_shape_keys(mesh, [key.name for key in keys], morphs, values, span)
        share_action(source.data.shape_keys, mesh.data.shape_keys)
