"""The skeletons that Unity, Godot, VRM and the web's avatar libraries expect.

Axes are given for the left side in the T-pose: where Y runs, and about where Z points. None runs
along the bone.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..body.skeleton import FINGERS, JOINT, JOINT_NAMES, SIDES
from ..geometry.rotations import unit
from ..motion.bone_names import MIXAMO_NAMES, both_sides
from .skeleton import Bone, RestPose, Skeleton

Direction = tuple[float, float, float]
AxisTable = Mapping[str, tuple[Direction | None, Direction]]

UP, DOWN, FORWARD, BACK, LEFT = (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (1, 0, 0)

# Libraries for Ready Player Me's avatars set the bones' rotations outright, so the spine and the
# feet lean as theirs do.
_MIXAMO_AXES: AxisTable = {
    **dict.fromkeys(("pelvis", "neck", "head", "jaw", "eye_smplhf"), (UP, FORWARD)),
    **dict.fromkeys(("spine1", "spine2"), ((0, 1, -0.08), FORWARD)),
    "spine3": ((0, 1, -0.04), FORWARD),
    **dict.fromkeys(("hip", "knee"), (None, FORWARD)),
    "ankle": ((0, -0.5, 0.87), UP),
    "foot": (FORWARD, UP),
    **dict.fromkeys(("collar", "wrist"), (LEFT, DOWN)),
    **dict.fromkeys(("shoulder", "elbow", *FINGERS), (None, DOWN)),
}
_GODOT_AXES: AxisTable = {  # the reference pose of its SkeletonProfileHumanoid
    **dict.fromkeys(("pelvis", "spine", "neck", "head"), (UP, FORWARD)),
    **dict.fromkeys(("jaw", "ankle"), (FORWARD, UP)),
    **dict.fromkeys(("eye_smplhf", "foot"), (FORWARD, DOWN)),
    "hip": (DOWN, FORWARD),
    "knee": (DOWN, BACK),
    "collar": (LEFT, UP),
    "elbow": (LEFT, FORWARD),
    **dict.fromkeys(("shoulder", "wrist", *FINGERS), (LEFT, DOWN)),
    "thumb": ((1, -1, 1), (1, -1, -2)),
}
_UNTURNED = np.tile(np.eye(3), (len(JOINT_NAMES), 1, 1))
_LINKS = ("Proximal", "Intermediate", "Distal")
_ANATOMICAL_THUMB = ("Metacarpal", "Proximal", "Distal")


def unity_skeleton(rest: RestPose) -> Skeleton:
    """Name the bones as Unity's `HumanBodyBones` does, so that its Humanoid maps them all."""
    return _with_forearm_twist(rest, _y_along(rest, _MIXAMO_AXES), _humanoid_names(_LINKS))


def mixamo_skeleton(rest: RestPose) -> Skeleton:
    """Give the bones Mixamo's axes, and its names without their prefix."""
    names = [MIXAMO_NAMES[name] for name in JOINT_NAMES]
    return _with_forearm_twist(rest, _y_along(rest, _MIXAMO_AXES), names)


def godot_skeleton(rest: RestPose) -> Skeleton:
    """Give the bones the names and axes of Godot's humanoid profile, with its root."""
    names = _humanoid_names(_ANATOMICAL_THUMB)
    skeleton = _with_forearm_twist(rest, _y_along(rest, _GODOT_AXES), names)
    return with_root(skeleton, Bone("Root", "", None, np.zeros(3), np.eye(3)))


def vrm_skeleton(rest: RestPose) -> Skeleton:
    """Name the bones as VRM's humanoid does, and leave them unturned at rest."""
    names = [name[0].lower() + name[1:] for name in _humanoid_names(_ANATOMICAL_THUMB)]
    return _with_forearm_twist(rest, _UNTURNED, names)


def with_root(skeleton: Skeleton, root: Bone) -> Skeleton:
    """Hang the hips from a root bone."""
    return skeleton.with_bones(root, replace(skeleton.bone_of(0), parent=root.name))


def twist_bones(skeleton: Skeleton, joint: int, names: tuple[str, str]) -> list[Bone]:
    """Spread the roll of a hand or a foot over two bones, a third and two thirds along its limb.

    The limb's own bone, which comes first, gives its roll to them, so neither end pinches.
    """
    limb, segment = skeleton.bone_of(joint), skeleton.rest.segment(joint)
    return [replace(limb, station=0.15, twist=(-1, 0))] + [
        Bone(name, limb.name, joint, limb.head + t * segment, limb.axes, t + 0.1, (t - 1, t))
        for name, t in zip(names, (1 / 3, 2 / 3), strict=True)
    ]


def perpendicular_axes(rest: RestPose, table: AxisTable) -> tuple[Array, Array]:
    """Look up two (55, 3) unit axes of each joint at rest. The right side mirrors the left."""
    pairs = []
    for joint, name in enumerate(JOINT_NAMES):
        part = name.removeprefix("left_").removeprefix("right_")
        along, hint = table.get(part) or table[part.rstrip("123")]
        side = np.array([-1 if name.startswith("right") else 1, 1, 1])
        first = rest.direction(joint) if along is None else unit(side * along)
        second = unit(np.cross(np.cross(first, side * hint), first))
        pairs.append([rest.rotations[joint] @ first, rest.rotations[joint] @ second])
    firsts, seconds = np.swapaxes(pairs, 0, 1)
    return firsts, seconds


def _y_along(rest: RestPose, table: AxisTable) -> Array:
    y, z = perpendicular_axes(replace(rest, rotations=_UNTURNED), table)
    return np.stack([np.cross(y, z), y, z], -1)


def _with_forearm_twist(rest: RestPose, axes: Array, names: list[str]) -> Skeleton:
    skeleton, bones = Skeleton.of_joints(rest, axes, names), []
    for elbow in (JOINT[f"{side}_elbow"] for side in SIDES):
        bones += twist_bones(skeleton, elbow, (f"{names[elbow]}Twist1", f"{names[elbow]}Twist2"))
    return skeleton.with_bones(*bones)


def _humanoid_names(thumb_links: tuple[str, ...]) -> list[str]:
    """The 55 names that Unity, Godot and VRM share, but for the thumb's."""
    names = {"pelvis": "Hips", "spine1": "Spine", "spine2": "Chest", "spine3": "UpperChest"}
    names |= {"neck": "Neck", "head": "Head", "jaw": "Jaw"}
    paired = {"hip": "UpperLeg", "knee": "LowerLeg", "ankle": "Foot", "foot": "Toes"}
    paired |= {"collar": "Shoulder", "shoulder": "UpperArm", "elbow": "LowerArm", "wrist": "Hand"}
    paired["eye_smplhf"] = "Eye"
    for finger in FINGERS:
        for number, link in enumerate(thumb_links if finger == "thumb" else _LINKS, 1):
            paired[f"{finger}{number}"] = finger.title().replace("Pinky", "Little") + link
    names |= both_sides({joint: "{}" + name for joint, name in paired.items()}, ("Left", "Right"))
    return [names[name] for name in JOINT_NAMES]
