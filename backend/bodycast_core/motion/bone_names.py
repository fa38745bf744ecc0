"""The names that other rigs give the 55 joints, for exports and control rigs."""

from ..body.skeleton import FINGERS, SIDES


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
