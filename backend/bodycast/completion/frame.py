"""The generator's picture, the points of a pose in it, and the way there from a photo (§3.2.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import SIDES, other_side

from ..networks.crops import Size
from ..perception.keypoints import COCO_ORDER, NAMES

WIDTH, HEIGHT = SIZE = 96, 192
BACKGROUND = 0.8  # grey, since white would swallow white clothes

# COCO's keypoints, which detectors give, then the joints that say where feet and hands point.
END_JOINTS = tuple(f"{side}_{name}" for name in ("foot", "middle1") for side in SIDES)
POINTS = (*(NAMES[index] for index in COCO_ORDER), *END_JOINTS)
POINT = {name: index for index, name in enumerate(POINTS)}
MIRRORED_POINTS = [POINT[other_side(name)] for name in POINTS]


def pair(name: str) -> list[int]:
    """The left and the right point of this name."""
    return [POINT[f"{side}_{name}"] for side in SIDES]


@dataclass(frozen=True, eq=False)
class Placing:
    """The paper's A: a scale and a translation that take a photo's pixels to a picture's."""

    scale: float
    shift: Array  # (2,)

    def to_picture(self, photo_pixels: Array) -> Array:
        return photo_pixels * self.scale + self.shift

    def to_photo(self, picture_pixels: Array) -> Array:
        return (picture_pixels - self.shift) / self.scale

    def enlarged(self, times: float) -> "Placing":
        return Placing(self.scale * times, self.shift * times)

    def warp(self, image: Array, size: Size = SIZE) -> Array:
        """An image of the photo's size in the picture, with zeros where the photo ends."""
        steps = np.full(2, self.scale)
        if self.scale < 0.8:
            whole = np.array(image.shape[1::-1])
            small = np.ceil(whole * self.scale).astype(int)
            image = cv2.resize(image, small.tolist(), interpolation=cv2.INTER_AREA)
            steps *= whole / small
        # OpenCV puts the first pixel's centre at 0.
        matrix = np.column_stack([np.diag(steps), self.shift + (steps - 1) / 2])
        return cv2.warpAffine(image, matrix, size)


def torso_placing(pose_photo: Array) -> Placing:
    """Puts a whole (21, 2) pose's torso where the generator learns it."""
    neck, pelvis = (pose_photo[pair(name)].mean(0) for name in ("shoulder", "hip"))
    scale = 0.24 * HEIGHT / float(np.linalg.norm(neck - pelvis))
    return Placing(scale, np.array([WIDTH / 2, 0.465 * HEIGHT]) - scale * pelvis)
