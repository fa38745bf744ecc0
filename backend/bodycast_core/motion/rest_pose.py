"""Relating another skeleton's rest pose and world to our T-pose and our Y-up world.

A joint's offset is the constant rotation for which `bone rotation @ offset` is the joint's global
rotation from the T-pose, in the file's world. Where the rest pose is a standing person, offsets
follow from it. Elsewhere they are calibrated on the clip: joint positions give a rough rotation
for each frame, and the offset is the mean difference from the bone's own.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..body.skeleton import FINGERS, JOINT, JOINT_COUNT, MIRRORED, MOVES, PARENTS, SIDES
from ..geometry.rotations import best_rotation, rotation_between, rotvecs_to_matrices, unit
from .anatomy import (
    ANKLES,
    HIPS,
    KNEES,
    LIMB_BONES,
    SHOULDERS,
    aimed,
    bone_from,
    collar_rotations,
    rest_bone,
    side_joints,
)
from .clip import leg_length
from .skeleton_clip import SkeletonClip

_X, _Y, _Z = np.eye(3)
_CALIBRATION_FRAMES = 300
_SPINE = [JOINT[name] for name in ("spine1", "spine2", "spine3")]
_MOST_ASYMMETRY = 0.12  # of a standing rest pose, in leg lengths
_STRAIGHT_BEND = 0.05  # the sine of a bend too slight to show its axis
_FLAT_COSINE = 0.85  # a sole within this of level may be standing


@dataclass(frozen=True, eq=False)
class MappedClip:
    """The bones of a clip that play our joints, by joint index, in the file's world."""

    rest: dict[int, Array]  # (3,) heads
    heads: dict[int, Array]  # (N, 3)
    rotations: dict[int, Array]  # (N, 3, 3)
    tips: dict[int, Array]  # (N, 3): the head of a bone's only child

    @staticmethod
    def of(clip: SkeletonClip, bones: dict[int, int]) -> "MappedClip":
        tips = {
            joint: clip.heads[clip.parents.index(bone)]
            for joint, bone in bones.items()
            if clip.parents.count(bone) == 1
        }
        rest, heads, rotations = (
            {joint: values[bone] for joint, bone in bones.items()}
            for values in (clip.rest_heads, clip.heads, clip.rotations)
        )
        return MappedClip(rest, heads, rotations, tips)


def calibrate(clip: SkeletonClip, bones: dict[int, int], splay: float) -> tuple[Array, Array]:
    """Find the (3, 3) rotation from the file's world to ours, and the (55, 3, 3) offsets.

    `splay` is the angle by which the rest pose's feet are rolled outward with its legs.
    """
    source = MappedClip.of(clip.sampled(_CALIBRATION_FRAMES), bones)
    body = _standing_axes(source.rest)
    world = _world_axes(source, body)
    if body is None:
        offsets = _offsets_from_motion(source)
    else:
        rest = {joint: body @ head for joint, head in source.rest.items()}
        offsets = body.T @ _offsets_from_rest(rest, splay)
    for side in SIDES:
        knee, ankle, toes = side_joints(side, "knee ankle foot")
        foot = source.rest[toes] - source.rest[ankle] if toes in source.rest else None
        if body is None or (foot is not None and unit(foot) @ body[2] < 0.3):
            _calibrate_foot(source, offsets, (knee, ankle, toes), world[1])
    return world, offsets


def _standing_axes(rest: dict[int, Array]) -> Array | None:
    """Give the rest pose's left, up and forward as rows, if it is a person standing evenly."""
    hips, knees, ankles, shoulders = (
        np.array([rest[joint] for joint in pair]) for pair in (HIPS, KNEES, ANKLES, SHOULDERS)
    )
    axes = _basis((shoulders - ankles).mean(0), hips[0] - hips[1] + shoulders[0] - shoulders[1]).T
    rising = unit(np.vstack([knees - ankles, hips - knees, (shoulders - hips).mean(0)])) @ axes[1]
    if rising.min() < 0.85 or unit(shoulders[0] - shoulders[1]) @ axes[0] < 0.95:
        return None
    limbs = [joint for bone in LIMB_BONES.items() for joint in bone]
    left, right = (
        np.array([axes @ (rest[joint] - hips.mean(0)) for joint in joints])
        for joints in (limbs, [MIRRORED[joint] for joint in limbs])
    )
    if np.linalg.norm(left - right * (-1, 1, 1), axis=1).max() > _MOST_ASYMMETRY * leg_length(
        rest
    ):
        return None
    return _snapped(axes, np.radians(12))


def _world_axes(source: MappedClip, body: Array | None) -> Array:
    """Choose the world's left, up and forward, as rows.

    Up is the standing rest pose's, unless the clip both stands along another axis and has its
    floor at that axis's zero.
    """
    heads = source.heads
    if body is not None and len(heads[0]) == 1:
        return body
    ups = np.vstack([_Y if body is None else body[1], np.eye(3), -np.eye(3)])
    upward = np.sum([heads[a] - heads[b] for a, b in zip(SHOULDERS, ANKLES, strict=True)], 0)
    lowest = (np.array(list(heads.values())) @ ups.T).min(0)
    scores = unit(upward).mean(0) @ ups.T
    scores += np.exp(-((np.median(abs(lowest), axis=0) / (0.2 * leg_length(heads))) ** 2))
    scores[0] += 0.3 if body is None else 1.25
    if body is not None and scores.argmax() == 0:
        return body
    up = ups[scores.argmax()]
    return _basis(up, _X if abs(up[0]) < 0.5 else _Y).T


def _offsets_from_rest(rest: dict[int, Array], splay: float) -> Array:
    """Pose our skeleton as a rest pose that stands in our axes: (55, 3, 3) global rotations."""
    rotations = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))

    def point(joint: int, child: int) -> None:
        bone = rotations[joint] @ rest_bone(joint, child)
        swing = rotation_between(bone, rest[child] - rest[joint])
        rotations[MOVES[joint]] = swing @ rotations[joint]

    for joint, child in LIMB_BONES.items():
        point(joint, child)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        ankle, collar, shoulder, elbow, wrist = side_joints(
            side, "ankle collar shoulder elbow wrist"
        )
        rotations[MOVES[ankle]] = rotvecs_to_matrices(sign * splay * _Z)
        rotations[collar] = collar_rotations(unit(rest[elbow] - rest[shoulder]), sign)
        if (palm := _palm_rotation(side, rest)) is not None:
            rotations[MOVES[wrist]] = palm
        for joint in _finger_joints(side):
            if joint in rest and joint + 1 in rest and PARENTS[joint + 1] == joint:
                point(joint, joint + 1)
    return rotations


def _offsets_from_motion(source: MappedClip) -> Array:
    """Calibrate the (55, 3, 3) offsets on the clip, all but the feet's."""
    heads = source.heads
    offsets = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))
    hips, shoulders = (np.array([heads[joint] for joint in pair]) for pair in (HIPS, SHOULDERS))
    hip_line, shoulder_line = unit(hips[0] - hips[1]), unit(shoulders[0] - shoulders[1])
    # Rigs whose bones lie along their local axes show their exact neutral pose that way.
    aligned = abs(_local(source, 0, hip_line)).max() > 0.9995

    def fit(joint: int, rough: Array, snap: float = 0.0, weights: Array | float = 1.0) -> None:
        if joint in heads:
            mean = _mean_offset(source.rotations[joint], rough, weights)
            offsets[joint] = _snapped(mean, np.radians(snap) * aligned)

    def posed(joint: int) -> Array:
        while joint not in heads:
            joint = PARENTS[joint]
        return source.rotations[joint] @ offsets[joint]

    # A trunk bone's up is a chord round it, as single bones zigzag in ways that differ by rig.
    column = [hips.mean(0), *(heads[joint] for joint in _SPINE if joint in heads)]
    column.append(heads.get(JOINT["neck"], shoulders.mean(0)))
    for step, joint in enumerate(joint for joint in (0, *_SPINE) if joint in heads):
        chords = [above - column[step] for above in column[step + 1 :]] + [column[-1] - column[0]]
        long = (c for c in chords if np.linalg.norm(c[0]) > 0.17 * leg_length(heads))
        share = step / max(len(column) - 2, 1)
        left = (1 - share) * hip_line + share * shoulder_line
        fit(joint, _basis(next(long, chords[-1]), left), snap=15)
    neck, head = JOINT["neck"], JOINT["head"]
    fit(neck, posed(_SPINE[-1]))
    fit(head, posed(_SPINE[-1]), snap=35)
    for joint in np.flatnonzero(np.array(PARENTS) == head):
        fit(joint, posed(head))

    for side, sign in zip(SIDES, (1, -1), strict=True):
        hip, collar, shoulder, elbow, wrist = side_joints(side, "hip collar shoulder elbow wrist")
        chest = posed(_SPINE[-1])
        arm = np.einsum("nji,nj->ni", chest, unit(heads[elbow] - heads[shoulder]))
        fit(collar, chest @ collar_rotations(arm, sign))
        for upper, hinge in ((hip, _X), (shoulder, -sign * _Y)):
            lower = LIMB_BONES[upper]
            bones = unit(np.diff([heads[upper], heads[lower], heads[LIMB_BONES[lower]]], axis=0))
            bend = np.cross(*bones)
            sines = np.linalg.norm(bend, axis=1, keepdims=True)
            untwisted = aimed(posed(PARENTS[upper]), bone_from(upper), bones[0]) @ hinge
            axis = bend * sines**2 + _STRAIGHT_BEND * 0.3 * untwisted
            for joint, bone in zip((upper, lower), bones, strict=True):
                rough = _basis(bone, axis) @ _basis(bone_from(joint), hinge).T
                fit(joint, rough, weights=sines[..., None] ** 2 + _STRAIGHT_BEND)
        fit(wrist, _toward_tip(source, wrist, posed(elbow), sign * _X), snap=40)
        local = {
            joint: _local(source, wrist, heads[joint] - heads[wrist])
            for joint in (wrist, *_finger_joints(side))
            if joint in heads
        }
        if (palm := _palm_rotation(side, local)) is not None:
            offsets[wrist] = palm
        for joint in _finger_joints(side):
            is_last = joint not in PARENTS
            bone = bone_from(joint - 1 if is_last else joint)
            fit(joint, _toward_tip(source, joint, posed(PARENTS[joint]), bone))
    return offsets


def _calibrate_foot(
    source: MappedClip, offsets: Array, joints: tuple[int, int, int], up: Array
) -> None:
    """Set a foot's offsets so that it points at its toes, and is level where it stands."""
    knee, ankle, toes = joints
    heads, rotations = source.heads, source.rotations
    rough = rotations[knee] @ offsets[knee]
    if toes in heads:
        rough = aimed(rough, bone_from(ankle), heads[toes] - heads[ankle])
    else:
        rough = _toward_tip(source, ankle, rough, bone_from(ankle))
    offsets[ankle] = _mean_offset(rotations[ankle], rough)
    heights = heads[ankle] @ up
    lowest = np.min([head @ up for head in heads.values()], axis=0)
    standing = rotations[ankle] @ offsets[ankle, :, 1] @ up > _FLAT_COSINE
    standing &= heights - lowest < 0.15 * leg_length(heads)
    if standing.any():
        standing &= heights <= np.quantile(heights[standing], 0.4)  # before the heel lifts
        level = np.median(up @ rotations[ankle][standing], axis=0)
        offsets[ankle] = rotation_between(offsets[ankle, :, 1], level) @ offsets[ankle]
    if toes in heads:
        rough = rotations[ankle] @ offsets[ankle]
        rough = rough if standing.any() else _toward_tip(source, toes, rough, _Z)
        offsets[toes] = _mean_offset(rotations[toes], rough, standing[:, None, None] + 1e-3)


def _palm_rotation(side: str, heads: dict[int, Array]) -> Array | None:
    """Fit our fan of knuckles to that of (3,) heads, if two or more are known."""
    wrist = JOINT[f"{side}_wrist"]
    knuckles = [joint for joint in _finger_joints(side)[:-3:3] if joint in heads]
    if len(knuckles) < 2:
        return None
    ours = np.array([rest_bone(wrist, joint) for joint in knuckles])
    theirs = np.array([heads[joint] - heads[wrist] for joint in knuckles])
    return best_rotation(unit(ours), unit(theirs))


def _finger_joints(side: str) -> list[int]:
    return [JOINT[f"{side}_{finger}{link}"] for finger in FINGERS for link in (1, 2, 3)]


def _local(source: MappedClip, joint: int, vectors: Array) -> Array:
    """Average (N, 3) world vectors in a bone's own frame."""
    return np.einsum("nji,nj->i", source.rotations[joint], vectors) / len(vectors)


def _toward_tip(source: MappedClip, joint: int, rotations: Array, bone: Array) -> Array:
    """Aim (N, 3, 3) rotations at a bone's tip, unless that lies far off: some are made up."""
    if joint not in source.tips:
        return rotations
    directions = unit(source.tips[joint] - source.heads[joint])
    is_plausible = ((rotations @ bone) * directions).sum(1).mean() > 0.5
    return aimed(rotations, bone, directions) if is_plausible else rotations


def _basis(up: Array, left: Array) -> Array:
    """Build (..., 3, 3) rotations that take Y to `up`, and X as near as they can to `left`."""
    up = unit(up)
    forward = unit(np.cross(left, up))
    return np.stack([np.cross(up, forward), up, forward], -1)


def _mean_offset(rotations: Array, goals: Array, weights: Array | float = 1.0) -> Array:
    """Find the chordal mean of the offsets that take (N, 3, 3) rotations to their goals."""
    return best_rotation(np.eye(3), (weights * goals.swapaxes(1, 2) @ rotations).sum(0))


def _snapped(rotation: Array, radians: float) -> Array:
    """Round a rotation to quarter turns about the axes, if they are within the angle."""
    nearest = np.sign(rotation) * (abs(rotation) > 0.72)
    close = np.trace(nearest.T @ rotation) > 1 + 2 * np.cos(radians)
    return nearest if close else rotation
