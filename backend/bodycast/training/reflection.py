"""A sample in a mirror, or after a quarter turn. A real photo's truth lacks some keys."""

from collections.abc import Callable

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import MIRRORED
from bodycast_core.geometry.rotations import mirror_rotvecs

from .body_labels import Sample

_FLIP, _OTHERS = np.array([-1, 1, 1]), list(MIRRORED)
_OTHER_PARTS = np.array([0, *np.add(_OTHERS, 1)], np.uint8)
_OTHER_COCO = [0, *(index + (1 if index % 2 else -1) for index in range(1, 17))]
_QUARTER_TURN = np.array([[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

Change = Callable[[Array], Array]


def mirrored(photo: Array, sample: Sample) -> tuple[Array, dict[str, Array]]:
    """A photo and its truth in a mirror: the person's left hand becomes a right hand."""
    width = photo.shape[1]
    pixels = np.array([[-1, 0, width], [0, 1, 0], [0, 0, 1]])
    changes: dict[str, Change] = {
        **dict.fromkeys(("normal_front", "normal_back"), _with_x_reversed),
        "body_coordinates": lambda each: each * _FLIP.astype(each.dtype),
        "body_part": _OTHER_PARTS.take,
        "intrinsics": lambda each: pixels @ each * _FLIP,
        "camera_from_world": lambda each: each * np.outer([*_FLIP, 1], [*_FLIP, 1]),
        "roll": np.negative,
        "pose_rotvecs": lambda each: mirror_rotvecs(each[_OTHERS]),
        "translation": lambda each: each * _FLIP,
        "joints": lambda each: each[_OTHERS] * _FLIP,
        "joints_pixels": lambda each: each[_OTHERS] * _FLIP + (width, 0, 0),
        "keypoints": lambda each: each[_OTHER_COCO] * _FLIP + (width, 0, 0),
    }
    return _changed(photo, sample, _flipped, changes)


def turned(photo: Array, sample: Sample) -> tuple[Array, dict[str, Array]]:
    """A photo and its truth a quarter turn counter-clockwise. Pitch and roll no longer hold."""
    width, turn = photo.shape[1], _QUARTER_TURN[:3, :3]
    pixels = np.array([[0, 1, 0], [-1, 0, width], [0, 0, 1]])
    changes: dict[str, Change] = {
        **dict.fromkeys(
            ("normal_front", "normal_back"), lambda each: _with_x_reversed(each[..., [1, 0, 2]])
        ),
        "intrinsics": lambda each: pixels @ each @ turn.T,
        "camera_from_world": lambda each: _QUARTER_TURN @ each,
        "joints": lambda each: each @ turn.T,
        **dict.fromkeys(
            ("joints_pixels", "keypoints"), lambda each: each @ turn.T + (0, width, 0)
        ),
    }
    return _changed(photo, sample, lambda each: np.ascontiguousarray(np.rot90(each)), changes)


def _changed(
    photo: Array, sample: Sample, of_maps: Change, changes: dict[str, Change]
) -> tuple[Array, dict[str, Array]]:
    moved = {
        key: of_maps(each) if each.shape[:2] == photo.shape[:2] else each
        for key, each in sample.items()
    }
    return of_maps(photo), moved | {
        key: changes[key](moved[key]) for key in moved.keys() & changes
    }


def _flipped(image: Array) -> Array:
    """NumPy is slow with a short last axis, and OpenCV lacks the depth maps' uint32."""
    return cv2.flip(image, 1) if image.ndim == 3 else image[:, ::-1].copy()


def _with_x_reversed(normals: Array) -> Array:
    """A normal map that is changed in place, and stays black off the person."""
    x, y, z = np.moveaxis(normals, 2, 0)
    x[...] = (255 - x) * (x | y | z > 0)
    return np.ascontiguousarray(normals)
