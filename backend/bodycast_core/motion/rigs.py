"""Other people's skeletons, and which of their bones plays each of the 55 joints."""

import re
from dataclasses import dataclass

from ..arrays import Array
from ..body.skeleton import FINGERS, JOINT, SIDES
from ..errors import BodycastError

_MAKEHUMAN_FINGERS = {"thumb": 1, "index": 2, "middle": 3, "ring": 4, "pinky": 5}


@dataclass(frozen=True, eq=False)
class RigMotion:
    """N frames of B bones, parents first, in any unit. Unturned, they are in the rest pose."""

    name: str  # for messages
    bones: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root
    rest_offsets: Array  # (B, 3) from the parent's head
    rotations: Array  # (B, N, 3, 3) relative to the parent
    offsets: Array  # (B, N, 3) from the parent's head, in the parent's frame
    fps: float


@dataclass(frozen=True)
class Rig:
    """A recognised skeleton."""

    family: str  # "cmu", "mixamo" or "makehuman"
    bone_of_joint: dict[int, int]  # joints without a bone are absent


def both_sides(bones: dict[str, str], marks: tuple[str, str]) -> dict[str, str]:
    """Bone names by joint name, for the left and the right, from patterns for either."""
    return {
        f"{side}_{joint}": bone.format(mark)
        for side, mark in zip(SIDES, marks, strict=True)
        for joint, bone in bones.items()
    }


MIXAMO_NAMES = {
    "pelvis": "Hips",
    "spine1": "Spine",
    "spine2": "Spine1",
    "spine3": "Spine2",
    "neck": "Neck",
    "head": "Head",
    "jaw": "Jaw",  # Mixamo's own rigs have none
} | both_sides(
    {
        "hip": "{}UpLeg",
        "knee": "{}Leg",
        "ankle": "{}Foot",
        "foot": "{}ToeBase",
        "collar": "{}Shoulder",
        "shoulder": "{}Arm",
        "elbow": "{}ForeArm",
        "wrist": "{}Hand",
        "eye_smplhf": "{}Eye",
    }
    | {
        f"{finger}{link}": f"{{}}Hand{finger.title()}{link}"
        for finger in FINGERS
        for link in (1, 2, 3)
    },
    ("Left", "Right"),
)

# Joint names to bone names in lower case. Of several, the first that the rig has is taken.
_MIXAMO = (
    {joint: bone.lower() for joint, bone in MIXAMO_NAMES.items()}
    | {"spine2": "spine1 spine", "spine3": "spine4 spine3 spine2 spine1 spine"}
    | both_sides({"foot": "{0}toebase {0}toe"}, SIDES)
)
# CMU's "hand" bone only twists the forearm, and its fingers were never captured.
_CMU = (
    {joint: bones for joint, bones in _MIXAMO.items() if "hand" not in bones}
    | {"spine1": "lowerback", "spine2": "spine", "spine3": "spine1"}
    | both_sides({"wrist": "{}fingerbase"}, ("left", "right"))
)
_MAKEHUMAN = {
    "pelvis": "spine05",
    "spine1": "spine03",
    "spine2": "spine02",
    "spine3": "spine01",
    "neck": "neck01",
    "head": "head",
    "jaw": "jaw",
} | both_sides(
    {
        "hip": "upperleg01.{}",
        "knee": "lowerleg01.{}",
        "ankle": "foot.{}",
        "foot": "toe3-1.{0} toe1-1.{0}",
        "collar": "clavicle.{}",
        "shoulder": "upperarm01.{}",
        "elbow": "lowerarm01.{}",
        "wrist": "wrist.{}",
        "eye_smplhf": "eye.{}",
    }
    | {
        f"{finger}{link}": f"finger{number}-{link}.{{}}"
        for finger, number in _MAKEHUMAN_FINGERS.items()
        for link in (1, 2, 3)
    },
    ("l", "r"),
)
_FAMILIES = {"cmu": _CMU, "mixamo": _MIXAMO, "makehuman": _MAKEHUMAN}
_LIMB_JOINTS = ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
_NEEDED = (
    *("pelvis", "spine1", "spine2", "spine3", "neck", "head"),
    *(f"{side}_{joint}" for side in SIDES for joint in _LIMB_JOINTS),
)


def recognise(motion: RigMotion) -> Rig:
    """Find the joints by the bones' names, without prefixes such as `mixamorig:`."""
    index = {
        re.sub(r"^.*[:_]|^mixamorig\d*", "", bone.lower()): number
        for number, bone in reversed(list(enumerate(motion.bones)))
    }
    fewest_missing = list(_NEEDED)
    for family, table in _FAMILIES.items():
        found = {
            joint: index[bone]
            for joint, bones in table.items()
            for bone in reversed(bones.split())
            if bone in index
        }
        missing = [joint for joint in _NEEDED if joint not in found]
        if not missing:
            return Rig(family, {JOINT[joint]: bone for joint, bone in found.items()})
        fewest_missing = min(fewest_missing, missing, key=len)
    raise BodycastError(
        f"The skeleton of {motion.name} has no bone for {', '.join(fewest_missing[:3])}. "
        "Bones need CMU's, Mixamo's or MakeHuman's names."
    )
