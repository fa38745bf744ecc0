"""Carrying another skeleton's motion onto the 55 joints.

Turns are a bone's whole rotation in the world: the source's from its rest pose, ours from the
T-pose. Arrays have the joint first and the frame second.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..body.hands import relaxed_hands
from ..body.skeleton import FINGERS, HAND_JOINTS, JOINT, JOINT_COUNT, MOVES, PARENTS, SIDES
from ..errors import BodycastError
from ..geometry.rotations import (
    best_rotation,
    matrices_to_rotvecs,
    rotation_between,
    rotvecs_to_matrices,
    unit,
)
from .anatomy import collar_turns, hinge_limb, share_forearm_twist
from .clip import Motion, leg_scale, on_floor, t_posed_body
from .cmu import remove_marker_biases
from .rigs import Rig, RigMotion, recognise

_NEXT_JOINT = {
    JOINT[f"{side}_{joint}"]: JOINT[f"{side}_{child}"]
    for side in SIDES
    for joint, child in (
        ("hip", "knee"),
        ("knee", "ankle"),
        ("shoulder", "elbow"),
        ("elbow", "wrist"),
    )
}


@dataclass(frozen=True, eq=False)
class _Source:
    """The bones that play our joints, in a Y-up world; the rest pose faces +Z."""

    rest: dict[int, Array]  # (3,) heads
    heads: dict[int, Array]  # (N, 3)
    turns: dict[int, Array]  # (N, 3, 3)


def retarget(motion: RigMotion) -> Motion:
    rig = recognise(motion)
    source = _follow_bones(motion, rig)
    rest_turns = _rest_turns(source.rest, rig.family)
    turns = np.empty((max(source.turns) + 1, *source.turns[0].shape))
    for joint in range(len(turns)):
        known = joint in source.turns
        turns[joint] = source.turns[joint] @ rest_turns[joint] if known else turns[PARENTS[joint]]

    # Twist bones, and a neck of several bones, bend between two of our joints.
    for joint, child in _NEXT_JOINT.items():
        _aim(turns, joint, _our_bone(joint, child), source.heads[child] - source.heads[joint])
    neck, head = JOINT["neck"], JOINT["head"]
    rest_neck = rest_turns[neck].T @ (source.rest[head] - source.rest[neck])
    _aim(turns, neck, rest_neck, source.heads[head] - source.heads[neck])

    for side in SIDES:
        hinge_limb(turns, JOINT[f"{side}_hip"], JOINT[f"{side}_knee"])
        hinge_limb(turns, JOINT[f"{side}_shoulder"], JOINT[f"{side}_elbow"])
    if rig.family == "cmu":
        remove_marker_biases(turns, _pelvis_path(source, turns[0]), motion.fps)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        share_forearm_twist(turns, JOINT[f"{side}_elbow"], JOINT[f"{side}_wrist"])
        collar, chest = JOINT[f"{side}_collar"], JOINT["spine3"]
        still = source.turns[chest]
        if np.allclose(source.turns.get(collar, still), still, atol=1e-4):
            arm = sign * turns[JOINT[f"{side}_shoulder"], :, :, 0]
            arm = np.einsum("nji,nj->ni", turns[chest], arm)
            turns[collar] = turns[chest] @ collar_turns(arm, sign)

    pelvis = _pelvis_path(source, turns[0])
    poses = np.zeros((len(pelvis), JOINT_COUNT, 3))
    poses[:, HAND_JOINTS["left"].start :] = relaxed_hands()
    driven = sorted({*source.turns, JOINT["left_collar"], JOINT["right_collar"]})
    parents = turns[[PARENTS[joint] for joint in driven]]
    parents[0] = np.eye(3)
    poses[:, driven] = matrices_to_rotvecs(parents.swapaxes(2, 3) @ turns[driven]).swapaxes(0, 1)
    return Motion(poses, on_floor(pelvis, turns), motion.fps)


def _follow_bones(motion: RigMotion, rig: Rig) -> _Source:
    """Forward kinematics of the bones that matter."""
    frames = slice(int(rig.family == "cmu" and _starts_with_t_pose(motion)), None)
    needed = set(rig.bone_of_joint.values())
    for bone in reversed(range(len(motion.bones))):
        if bone in needed:
            needed.add(motion.parents[bone])
    rest: dict[int, Array] = {-1: np.zeros(3)}
    heads: dict[int, Array] = {-1: np.zeros(3)}
    turns: dict[int, Array] = {-1: np.eye(3)}
    for bone in sorted(needed - {-1}):
        parent = motion.parents[bone]
        rest[bone] = rest[parent] + motion.rest_offsets[bone]
        # Exporters disagree on what the position channels of a limb mean, and bones are rigid.
        travels = bone <= rig.bone_of_joint[0] and (parent < 0 or rig.family != "makehuman")
        offsets = motion.offsets[bone, frames] if travels else motion.rest_offsets[bone]
        heads[bone] = heads[parent] + (turns[parent] @ offsets[..., None])[..., 0]
        turns[bone] = turns[parent] @ motion.rotations[bone, frames]
    bones = rig.bone_of_joint
    axes = _body_axes({joint: rest[bone] for joint, bone in bones.items()}, motion.name)
    return _Source(
        {joint: axes @ rest[bone] for joint, bone in bones.items()},
        {joint: heads[bone] @ axes.T for joint, bone in bones.items()},
        {joint: axes @ turns[bone] @ axes.T for joint, bone in bones.items()},
    )


def _starts_with_t_pose(motion: RigMotion) -> bool:
    """Whether the first frame is the one that cgspeed adds: it leaves most bones unturned."""
    if motion.rotations.shape[1] < 2:
        return False
    turned = np.abs(motion.rotations[:, :2] - np.eye(3)).max((2, 3)) > 1e-5
    return bool(turned[:, 0].sum() <= 10 < turned[:, 1].sum())


def _body_axes(rest: dict[int, Array], name: str) -> Array:
    """The rotation that takes the file's axes to ours, from how the rest pose stands."""
    left_hip, right_hip = rest[JOINT["left_hip"]], rest[JOINT["right_hip"]]
    legs = left_hip + right_hip - rest[JOINT["left_ankle"]] - rest[JOINT["right_ankle"]]
    arms = rest[JOINT["left_shoulder"]] - rest[JOINT["right_shoulder"]]
    left, up = np.round(unit(np.stack([left_hip - right_hip, legs])) * 0.6)
    trunk = rest[JOINT["head"]] - rest[0]
    if min(unit(trunk) @ up, unit(arms) @ left) < 0.8 or left @ up:
        raise BodycastError(
            f"The rest pose of {name} is not a standing person. "
            "Export it with a T-pose or an A-pose as its rest pose."
        )
    return np.stack([left, up, np.cross(left, up)])


def _our_bone(joint: int, child: int) -> Array:
    joints = t_posed_body().joints
    return joints[child] - joints[joint]


def _rest_turns(rest: dict[int, Array], family: str) -> Array:
    """The (55, 3, 3) turns that put our skeleton into the source's rest pose."""
    turns = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))

    def point(joint: int, child: int) -> None:
        bone = turns[joint] @ _our_bone(joint, child)
        turns[MOVES[joint]] = rotation_between(bone, rest[child] - rest[joint]) @ turns[joint]

    for side, sign in zip(SIDES, (1, -1), strict=True):
        hip, knee, ankle, collar, shoulder, elbow, wrist = (
            JOINT[f"{side}_{name}"]
            for name in ("hip", "knee", "ankle", "collar", "shoulder", "elbow", "wrist")
        )
        for joint in (hip, knee, shoulder, elbow):
            point(joint, _NEXT_JOINT[joint])
        # A rest pose has its soles on the floor, except CMU's, whose feet splay with the legs.
        splay = np.radians([0, 0, 20 * sign * (family == "cmu")])
        turns[MOVES[ankle]] = rotvecs_to_matrices(splay)
        turns[collar] = collar_turns(unit(rest[elbow] - rest[shoulder]), sign)
        fingers = [JOINT[f"{side}_{finger}1"] for finger in FINGERS]
        knuckles = [joint for joint in fingers[:-1] if joint in rest]
        if len(knuckles) > 1:
            ours = np.array([_our_bone(wrist, joint) for joint in knuckles])
            theirs = np.array([rest[joint] - rest[wrist] for joint in knuckles])
            turns[MOVES[wrist]] = best_rotation(unit(ours), unit(theirs))
        for joint in (first + link for first in fingers for link in (0, 1)):
            if joint in rest and joint + 1 in rest:
                point(joint, joint + 1)
    return turns


def _aim(turns: Array, joint: int, bone: Array, directions: Array) -> None:
    """Swing a joint so that its (3,) T-pose bone points in the (N, 3) directions."""
    turns[joint] = rotation_between(turns[joint] @ bone, directions) @ turns[joint]


def _pelvis_path(source: _Source, pelvis_turns: Array) -> Array:
    """(N, 3) metres, scaled by leg length so that the steps are as long as our legs make them."""
    hips = [JOINT["left_hip"], JOINT["right_hip"]]
    between_hips = np.mean([source.heads[hip] for hip in hips], 0) / leg_scale(source.rest)
    return between_hips - pelvis_turns @ np.mean([_our_bone(0, hip) for hip in hips], 0)
