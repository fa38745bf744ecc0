"""The names that other rigs give the 55 joints, for exports and control rigs."""

from ..arrays import Array
from ..body.skeleton import FINGERS, SIDES
from .skeleton_clip import SkeletonClip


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


def RigMotion(
    name: str,
    bones: tuple[str, ...],
    parents: tuple[int, ...],
    rest_offsets: Array,
    rotations: Array,
    offsets: Array,
    fps: float,
) -> SkeletonClip:
    """Build a clip from transforms that are relative to each bone's parent."""
    for bone, parent in enumerate(parents):
        if parent >= 0:
            rest_offsets[bone] += rest_offsets[parent]
            offsets[bone] = (
                offsets[parent] + (rotations[parent] @ offsets[bone, ..., None])[..., 0]
            )
            rotations[bone] = rotations[parent] @ rotations[bone]
    return SkeletonClip(name, bones, parents, rest_offsets, offsets, rotations, fps)
