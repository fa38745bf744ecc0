"""The skeleton of Unreal Engine 5's mannequin: its names, hierarchy and axes.

X runs along the left arm and up the spine and the left leg, and Z is the hinge. The right side has
the mirrored axes, reversed. The mannequin has no jaw or eyes, so those hang from its head.
"""

from dataclasses import replace

import numpy as np

from ..body.skeleton import FINGERS, JOINT, JOINT_NAMES, SIDES
from ..motion.bone_names import both_sides
from .humanoids import (
    BACK,
    DOWN,
    LEFT,
    UP,
    AxisTable,
    perpendicular_axes,
    twist_bones,
    with_root,
)
from .skeleton import Bone, RestPose, Skeleton

_NAMES = {"pelvis": "pelvis", "spine1": "spine_02", "spine2": "spine_04", "spine3": "spine_05"}
_NAMES |= {"neck": "neck_01", "head": "head", "jaw": "jaw"}
_NAMES |= both_sides(
    {"hip": "thigh_{}", "knee": "calf_{}", "ankle": "foot_{}", "foot": "ball_{}"}
    | {"collar": "clavicle_{}", "shoulder": "upperarm_{}", "elbow": "lowerarm_{}"}
    | {"wrist": "hand_{}", "eye_smplhf": "eye_{}"}
    | {f"{finger}{n}": f"{finger}_0{n}_{{}}" for finger in FINGERS for n in (1, 2, 3)},
    ("l", "r"),
)
_AXES: AxisTable = {  # X and Y, as in `humanoids`
    **dict.fromkeys(("pelvis", "spine", "neck", "head", "jaw", "eye_smplhf"), (UP, BACK)),
    **dict.fromkeys(("hip", "knee", "ankle"), (UP, BACK)),
    "foot": (BACK, DOWN),
    **dict.fromkeys(("collar", "shoulder", "elbow"), (None, BACK)),
    "wrist": (LEFT, DOWN),
    **dict.fromkeys(FINGERS, (None, DOWN)),
    "thumb": (None, (1, -1, -1)),
}
_Z_UP = np.transpose([LEFT, BACK, UP]).astype(float)  # so that the root is unturned in Unreal
_ROOT = Bone("root", "", None, np.zeros(3), _Z_UP)
_METACARPAL_START = 0.35  # of the way from the wrist to the knuckle


def mannequin_skeleton(rest: RestPose) -> Skeleton:
    x, y = perpendicular_axes(rest, _AXES)
    signs = np.array([[-1 if name.startswith("right") else 1] for name in JOINT_NAMES])
    axes = np.stack([signs * x, signs * y, np.cross(x, y)], -1)
    skeleton = Skeleton.of_joints(rest, axes, [_NAMES[name] for name in JOINT_NAMES])
    for name, child in (("spine_01", "spine1"), ("spine_03", "spine2"), ("neck_02", "head")):
        skeleton = _halved(skeleton, name, JOINT[child])
    bones = [bone for side in SIDES for bone in _limb_bones(skeleton, side)]
    return with_root(skeleton, _ROOT).with_bones(*bones, *_ik_bones(skeleton))


def _halved(skeleton: Skeleton, name: str, joint: int) -> Skeleton:
    """Insert a bone halfway between a joint and its parent, with the far half of the weights."""
    child = skeleton.bone_of(joint)
    parent = skeleton.bones[skeleton.names.index(child.parent)]
    middle = replace(parent, name=name, parent=parent.name, head=(parent.head + child.head) / 2)
    if parent.joint:
        parent, middle = replace(parent, station=0.25), replace(middle, station=0.75)
    else:  # the pelvis keeps its own
        middle = replace(middle, station=None)
    return skeleton.with_bones(parent, middle, replace(child, parent=name))


def _limb_bones(skeleton: Skeleton, side: str) -> list[Bone]:
    """One side's twist bones and metacarpals, with the bones that they change."""
    bones, mark = [], side[0]
    for part, limb in (("elbow", "lowerarm"), ("knee", "calf")):  # the first is the far one
        names = f"{limb}_twist_02_{mark}", f"{limb}_twist_01_{mark}"
        bones += twist_bones(skeleton, JOINT[f"{side}_{part}"], names)
    for part, limb in (("shoulder", "upperarm"), ("hip", "thigh")):  # these undo their limb's roll
        joint = JOINT[f"{side}_{part}"]
        own, segment = skeleton.bone_of(joint), skeleton.rest.segment(joint)
        bones.append(replace(own, station=0.8))
        for n, t in ((1, 1 / 3), (2, 2 / 3)):
            name, head = f"{limb}_twist_0{n}_{mark}", own.head + t * segment
            bones.append(Bone(name, own.name, joint, head, own.axes, t - 0.15, (t - 1, 0)))
    hand = skeleton.bone_of(JOINT[f"{side}_wrist"])
    for finger in (each for each in FINGERS if each != "thumb"):
        knuckle, name = skeleton.bone_of(JOINT[f"{side}_{finger}1"]), f"{finger}_metacarpal_{mark}"
        head = hand.head + _METACARPAL_START * (knuckle.head - hand.head)
        bones += [
            Bone(name, hand.name, hand.joint, head, hand.axes),
            replace(knuckle, parent=name),
        ]
    return bones


def _ik_bones(skeleton: Skeleton) -> list[Bone]:
    """The bones that deform nothing: markers on the root, and copies of the hands and feet."""
    markers = ("ik_foot_root", "ik_hand_root", "interaction", "center_of_mass")
    copies = (
        ("ik_foot_l", "ik_foot_root", "left_ankle"),
        ("ik_foot_r", "ik_foot_root", "right_ankle"),
        ("ik_hand_gun", "ik_hand_root", "right_wrist"),
        ("ik_hand_l", "ik_hand_gun", "left_wrist"),
        ("ik_hand_r", "ik_hand_gun", "right_wrist"),
    )
    return [replace(_ROOT, name=name, parent=_ROOT.name) for name in markers] + [
        replace(skeleton.bone_of(JOINT[joint]), name=name, parent=parent, station=None)
        for name, parent, joint in copies
    ]
