"""A body's trunk, head and limbs, from its skinning weights alone, so that they suit any mesh."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody
from bodycast_core.body.skeleton import HAND_JOINTS, JOINT, JOINT_COUNT, SIDES
from bodycast_core.geometry.easing import smoothstep

_PAIRED_PARTS = ("arm", "leg", "hand", "foot", "eye")
PARTS = ("trunk", "head", *(f"{side}_{limb}" for limb in _PAIRED_PARTS for side in SIDES))
PART = {name: index for index, name in enumerate(PARTS)}
HANDS = (PART["left_hand"], PART["right_hand"])
FEET = (PART["left_foot"], PART["right_foot"])
EYES = (PART["left_eye"], PART["right_eye"])


def part_shares(model: BodyModel, rest: PosedBody) -> Array:
    """(V, parts) float32: how much each vertex belongs to each part. Rows sum to one."""
    part = np.full(JOINT_COUNT, PART["trunk"])
    part[[JOINT["head"], JOINT["jaw"]]] = PART["head"]
    for side in SIDES:
        part[HAND_JOINTS[side]] = PART[f"{side}_hand"]
        for limb, joints in {
            "arm": ("shoulder", "elbow"),
            "leg": ("hip", "knee"),
            "hand": ("wrist",),
            "foot": ("ankle", "foot"),
            "eye": ("eye_smplhf",),
        }.items():
            part[[JOINT[f"{side}_{joint}"] for joint in joints]] = PART[f"{side}_{limb}"]
    shares = np.maximum(model.weights @ np.eye(len(PARTS), dtype=np.float32)[part], 0)
    # The seat goes with the legs: at that level the trunk shows only its crotch, and no flanks.
    x, y, _ = (rest.vertices - rest.joints[[JOINT["left_hip"], JOINT["right_hip"]]].mean(0)).T
    seat, leftward = (
        shares[:, PART["trunk"]] * smoothstep(0.05, -0.01, y),
        smoothstep(-0.01, 0.01, x),
    )
    shares[:, PART["trunk"]] -= seat
    shares[:, PART["left_leg"]] += seat * leftward
    shares[:, PART["right_leg"]] += seat * (1 - leftward)
    shares **= 3
    shares[shares < 0.02 * shares.max(1, keepdims=True)] = 0
    return shares / shares.sum(1, keepdims=True)


def head_centre(joints: Array) -> Array:
    """The middle of the skull: level with the eyes, and about above the ears' openings."""
    eyes = joints[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]]
    return eyes.mean(0) - np.array([0, 0, 0.065])
