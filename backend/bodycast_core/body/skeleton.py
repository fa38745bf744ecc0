"""SMPL-X's 55 joints, which every body has, in its order and with its names."""

import numpy as np

SIDES = ("left", "right")
FINGERS = ("index", "middle", "pinky", "ring", "thumb")

JOINT_NAMES: tuple[str, ...] = (
    *("pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2"),
    *("left_ankle", "right_ankle", "spine3", "left_foot", "right_foot", "neck"),
    *("left_collar", "right_collar", "head", "left_shoulder", "right_shoulder"),
    *("left_elbow", "right_elbow", "left_wrist", "right_wrist"),
    *("jaw", "left_eye_smplhf", "right_eye_smplhf"),
    *(f"{side}_{finger}{link}" for side in SIDES for finger in FINGERS for link in (1, 2, 3)),
)
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
JOINT_COUNT = len(JOINT_NAMES)
BODY_JOINT_COUNT = 22  # the pelvis to the wrists
HAND_JOINTS = {"left": slice(25, 40), "right": slice(40, 55)}

PARENTS: tuple[int, ...] = (
    *(-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 15, 15, 15),
    *(
        JOINT[f"{side}_{finger}{link - 1}" if link > 1 else f"{side}_wrist"]
        for side in SIDES
        for finger in FINGERS
        for link in (1, 2, 3)
    ),
)


def other_side(name: str) -> str:
    """The name with left and right exchanged."""
    return name.replace("left", "right") if "left" in name else name.replace("right", "left")


MIRRORED = tuple(JOINT[other_side(name)] for name in JOINT_NAMES)


def _descendants() -> np.ndarray:
    table = np.eye(JOINT_COUNT, dtype=bool)
    for joint in range(JOINT_COUNT - 1, 0, -1):
        table[PARENTS[joint]] |= table[joint]
    return table


MOVES = _descendants()
"""(55, 55): whether turning the row's joint moves the column's bone."""
