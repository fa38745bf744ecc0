"""The keypoints that every detector is mapped to: OpenPose's layout, with this project's names."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import BODY_NAMES, SEEN_CONFIDENCE
from bodycast_core.body.skeleton import SIDES, other_side

HAND_NAMES = (
    "hand",  # the wrist, as the hand's own detector sees it
    *(
        f"{finger}{link}"
        for finger in ("thumb", "index", "middle", "ring", "pinky")
        for link in ("1", "2", "3", "_tip")
    ),
)
FACE_NAMES = tuple(f"face_{number}" for number in range(68))
NAMES = (*BODY_NAMES, *(f"{side}_{name}" for side in SIDES for name in HAND_NAMES), *FACE_NAMES)
KEYPOINT = {name: index for index, name in enumerate(NAMES)}

BODY, HANDS, FACE = slice(0, 25), slice(25, 67), slice(67, 135)
HAND = {"left": slice(25, 46), "right": slice(46, 67)}
JAW_LINE = slice(67, 84)
FACE_MIRROR = [
    *range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
]  # fmt: skip
MIRRORED = [
    *(KEYPOINT[other_side(name)] for name in NAMES[: FACE.start]),
    *(FACE.start + partner for partner in FACE_MIRROR),
]
COCO_ORDER = [
    KEYPOINT["nose"],
    *(
        KEYPOINT[f"{side}_{name}"]
        for name in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in SIDES
    ),
]


def indices(*names: str) -> list[int]:
    return [KEYPOINT[name] for name in names]


@dataclass(frozen=True, eq=False)
class Keypoints:
    """One person's 135 keypoints, in `NAMES` order."""

    detector: str  # "mediapipe" or "openpose"; virtual joints are kept for each
    pixels: Array  # (135, 2)
    confidence: Array  # (135,) from 0, missing, to 1

    @property
    def extent(self) -> float:
        """The diagonal of the box around the confident points, in pixels."""
        seen = self.pixels[self.confidence > SEEN_CONFIDENCE]
        return float(np.linalg.norm(np.ptp(seen, axis=0))) if len(seen) else 0.0


@dataclass(frozen=True, eq=False)
class Keypoints3D:
    """A detector's rough 3D guess. The body, each hand and the face have their own origin."""

    points_camera: Array  # (135, 3); metres for the body, any unit for the hands and the face
    confidence: Array  # (135,)
