"""Retargeting another skeleton's motion onto the 55 joints.

Rotations are global, from the T-pose. Arrays have the joint first and the frame second.
"""

import numpy as np

from ..arrays import Array
from ..body.hands import relaxed_hands
from ..body.skeleton import HAND_JOINTS, JOINT, JOINT_COUNT, PARENTS, SIDES
from ..errors import BodycastError
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from . import cmu
from .anatomy import (
    HIPS,
    LIMB_BONES,
    aimed,
    collar_rotations,
    hinge_limb,
    rest_bone,
    share_forearm_twist,
    side_joints,
)
from .clip import Motion, leg_length, leg_scale, on_floor
from .mapping import BoneMap, map_bones
from .rest_pose import MappedClip, calibrate
from .skeleton_clip import SkeletonClip

_CHEST, _NECK, _HEAD = JOINT["spine3"], JOINT["neck"], JOINT["head"]


def retarget(clip: SkeletonClip, bone_map: BoneMap | None = None) -> Motion:
    """Give our skeleton a clip's motion, by a bone mapping or else by the one that is found."""
    bones = (bone_map or map_bones(clip)).indices(clip)
    is_cmu = cmu.is_cmu(clip)
    if is_cmu:
        clip = cmu.without_added_t_pose(clip)
    source = MappedClip.of(clip, bones)
    if not leg_length(source.heads) > 1e-9:
        raise BodycastError(f"The legs of {clip.name} have no length.")
    world, offsets = calibrate(clip, bones, cmu.FOOT_SPLAY_RADIANS * is_cmu)
    heads = {joint: head @ world.T for joint, head in source.heads.items()}
    rotations = np.empty((max(bones) + 1, len(clip), 3, 3))
    for joint in range(len(rotations)):
        if joint in bones:
            rotations[joint] = world @ source.rotations[joint] @ offsets[joint]
        else:
            rotations[joint] = rotations[PARENTS[joint]]

    # Twist bones, and a neck of several bones, bend between two of our joints.
    for joint, child in LIMB_BONES.items():
        directions: Array = heads[child] - heads[joint]
        rotations[joint] = aimed(rotations[joint], rest_bone(joint, child), directions)
    if _NECK in bones and _HEAD in bones:
        neck = offsets[_NECK].T @ (source.rest[_HEAD] - source.rest[_NECK])
        rotations[_NECK] = aimed(rotations[_NECK], neck, heads[_HEAD] - heads[_NECK])
    elif _HEAD in bones:
        nod = matrices_to_rotvecs(rotations[_CHEST].swapaxes(1, 2) @ rotations[_HEAD])
        rotations[_NECK] = rotations[_CHEST] @ rotvecs_to_matrices(nod / 2)

    for side in SIDES:
        hinge_limb(rotations, *side_joints(side, "hip knee"))
        hinge_limb(rotations, *side_joints(side, "shoulder elbow"))
    if is_cmu:
        cmu.remove_marker_biases(rotations, _pelvis_path(heads, rotations[0]), clip.fps)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        collar, shoulder, elbow, wrist = side_joints(side, "collar shoulder elbow wrist")
        share_forearm_twist(rotations, elbow, wrist)
        if _never_moves(source, collar):
            arm = np.einsum("nji,nj->ni", rotations[_CHEST], sign * rotations[shoulder, :, :, 0])
            rotations[collar] = rotations[_CHEST] @ collar_rotations(arm, sign)

    pelvis = _pelvis_path(heads, rotations[0])
    poses = np.zeros((len(pelvis), JOINT_COUNT, 3))
    poses[:, HAND_JOINTS["left"].start :] = relaxed_hands()
    driven = sorted({*bones, _NECK, JOINT["left_collar"], JOINT["right_collar"]})
    parents = rotations[[PARENTS[joint] for joint in driven]]
    parents[0] = np.eye(3)
    local = parents.swapaxes(2, 3) @ rotations[driven]
    poses[:, driven] = matrices_to_rotvecs(local).swapaxes(0, 1)
    return Motion(poses, on_floor(pelvis, rotations), clip.fps)


def _never_moves(source: MappedClip, collar: int) -> bool:
    """Tell whether a collarbone is missing, or keeps its rest pose against the chest."""
    chest = source.rotations.get(_CHEST, source.rotations[0])
    return np.allclose(source.rotations.get(collar, chest), chest, atol=1e-4)


def _pelvis_path(heads: dict[int, Array], pelvis_rotations: Array) -> Array:
    """Scale the path by leg length, so that steps are as long as our legs make them: (N, 3)."""
    between_hips = np.mean([heads[hip] for hip in HIPS], 0) / leg_scale(heads)
    return between_hips - pelvis_rotations @ np.mean([rest_bone(0, hip) for hip in HIPS], 0)
