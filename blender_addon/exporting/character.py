"""A clean copy of a person for engines: 55 bones, the shape baked in and the expressions kept."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Object

from bodycast_core.arrays import Array
from bodycast_core.body import chain_joints
from bodycast_core.export_options import ExportOptions
from bodycast_core.motion import Motion
from bodycast_core.motion.rigs import MIXAMO_NAMES
from bodycast_core.skeleton import JOINT, JOINT_COUNT

from ..scene import actions, meshes, rigs
from ..scene.axes import from_blender, to_blender
from ..scene.bodies import expression_keys
from ..scene.compat import share_action
from ..scene.correctives import corrective_keys
from .simplifying import simplify, triangle_count
from .workshop import Workshop

_GAME_INFLUENCES = 4
_RIG_NAME = "Armature"  # Unreal makes no bone of a node of this name


@dataclass(frozen=True, eq=False)
class _Skin:
    """A mesh's V vertices, in the armature's Y-up frame."""

    source: Object
    vertices: Array  # (V, 3)
    morphs: Array  # (E, V, 3): the offsets of the source's expression keys
    weights: Array  # (V, 55)


def build_character(
    shop: Workshop,
    rig: Object,
    sources: list[Object],
    motion: Motion,
    clip: str,
    options: ExportOptions,
    scale: float,
) -> Object:
    """The copy's armature. It rests on the ground, and its lengths are `scale` times the rig's."""
    is_still = len(motion) == 1
    joints, rotations = rigs.rest_joints(rig), rigs.rest_rotations(rig)
    skins = [_read(source, is_still and not options.game) for source in sources]
    if options.game:
        turns = rotations.swapaxes(1, 2)
        straight = chain_joints(turns, joints) + joints[0]
        offsets = joints - (rotations @ straight[..., None])[..., 0]
        skins = [_unposed(each, rotations, offsets) for each in skins]
        joints, rotations = straight, turns @ rotations
    origin = joints[0] * (1, 0, 1) + (0, min(each.vertices[:, 1].min() for each in skins), 0)

    copy = rigs.build_armature(
        _RIG_NAME, scale * (joints - origin), rotations, shop.scene.collection
    )
    shop.name(copy, _RIG_NAME)
    share = (options.triangles or np.inf) / sum(triangle_count(each.data) for each in sources)
    for each in skins:
        placed = _Skin(
            each.source, scale * (each.vertices - origin), scale * each.morphs, each.weights
        )
        mesh = _build_mesh(placed, copy, share, options.game, shop.scene.collection)
        shop.name(mesh, each.source.name)

    motion = Motion(motion.pose_rotvecs, scale * motion.translation, motion.fps)
    if not is_still:
        shop.name(actions.key_motion(copy, motion, clip, shop.scene.frame_start), clip)
    elif not options.game:
        rigs.hold(copy, motion)
    if options.mixamo_names:
        for name, mixamo_name in MIXAMO_NAMES.items():
            copy.data.bones[name].name = f"mixamorig:{mixamo_name}"
    return copy


def _read(source: Object, with_correctives: bool) -> _Skin:
    keys = expression_keys(source)
    left_out = keys + ([] if with_correctives else corrective_keys(source))
    vertices = meshes.mixed_vertices(source.data, {key.name for key in left_out})
    morphs = np.reshape([meshes.shape_key_offsets(key) for key in keys], (-1, *vertices.shape))
    place = np.array(source.matrix_local)
    linear = from_blender(to_blender(np.eye(3)) @ place[:3, :3].T)

    weights = np.zeros((len(vertices), JOINT_COUNT), np.float32)
    joint_of = {group.index: JOINT.get(group.name) for group in source.vertex_groups}
    for row, vertex in zip(weights, source.data.vertices, strict=True):
        for member in vertex.groups:
            if (joint := joint_of.get(member.group)) is not None:
                row[joint] = member.weight
    weights[~weights.any(1), 0] = 1
    weights /= weights.sum(1, keepdims=True)
    return _Skin(source, vertices @ linear + from_blender(place[:3, 3]), morphs @ linear, weights)


def _unposed(bound: _Skin, turns: Array, offsets: Array) -> _Skin:
    """The mesh that the bones' (55, 3, 3) turns and (55, 3) offsets would pose as this one.

    Unlike a mesh that is posed into the T-pose, it is exact again when the arms come down.
    """
    undo = np.linalg.inv(np.tensordot(bound.weights, turns, 1)).astype(np.float32)
    vertices = (undo @ (bound.vertices - bound.weights @ offsets)[..., None])[..., 0]
    morphs = (undo @ bound.morphs.transpose(1, 2, 0)).transpose(2, 0, 1)
    return _Skin(bound.source, vertices, morphs, bound.weights)


def _build_mesh(
    placed: _Skin, rig: Object, share: float, game: bool, collection: Collection
) -> Object:
    """With this share of the triangles, if it is under one."""
    source, morphs, weights = placed.source, placed.morphs, placed.weights
    mesh = meshes.add_object(source.name, source.data.copy(), collection)
    mesh.shape_key_clear()
    mesh.vertex_groups.clear()
    meshes.set_vertices(mesh.data, placed.vertices)
    if share < 1:
        carried = np.hstack([weights, *morphs])
        carried = simplify(mesh, share, carried)
        weights = carried[:, :JOINT_COUNT]
        morphs = carried[:, JOINT_COUNT:].reshape(len(carried), len(morphs), 3).swapaxes(0, 1)
    if game:
        np.put_along_axis(weights, weights.argsort(1)[:, :-_GAME_INFLUENCES], 0, 1)
    rigs.skin_to(mesh, rig, weights / weights.sum(1, keepdims=True))
    if keys := expression_keys(source):
        values = np.array([0 if game or key.mute else key.value for key in keys])
        span = min(key.slider_min for key in keys), max(key.slider_max for key in keys)
        meshes.add_shape_keys(mesh, [key.name for key in keys], morphs, values, span)
        share_action(source.data.shape_keys, mesh.data.shape_keys)
    return mesh
