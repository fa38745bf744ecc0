"""Measure where MediaPipe puts its keypoints on bodies that are known.

    python scripts/measure_detector.py DATASET...

The datasets are renders of the open body. Each keypoint gets the offset, fixed to its bone, that
best explains its misses from all sides.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from bodycast.fitting.anatomy import anatomy_of
from bodycast.fitting.markers import OFFSET_FILE, TORSO, marker_bones
from bodycast.perception.keypoint_detection import search
from bodycast.perception.keypoints import MIRRORED, NAMES
from bodycast.photo import read_photo
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import project, transform

LEAST_CONFIDENCE = 0.5
TYPICAL_MISS_METRES = 0.008


def observe(photo: Path) -> tuple[Array, Array, Array] | None:
    """(135, 2) misses in metres, their (135, 2, 3) change with the offsets, and which count."""
    body, truth = open_body(), np.load(photo.parents[1] / "truth" / f"{photo.stem}.npz")
    intrinsics, camera = truth["intrinsics"], truth["camera_from_world"]
    if (found := search(read_photo(photo).rgb, intrinsics)) is None:
        return None
    params = BodyParams(
        *(truth[k] for k in ("pose_rotvecs", "shape", "expression", "translation"))
    )
    posed = pose_body(body, params)
    points = transform(camera, np.vstack([posed.joints, posed.vertices]))
    points = anatomy_of(body).at(*NAMES).locate(points)
    misses = (
        (found.keypoints.pixels - project(points, intrinsics)) * points[:, 2:] / intrinsics[0, 0]
    )
    turns = camera[:3, :3] @ (posed.bone_rotations @ body.bind_rotations)[marker_bones(body)]
    rates = turns[:, :2] - (points[:, :2] / points[:, 2:])[..., None] * turns[:, 2:]
    return misses, rates, found.keypoints.confidence > LEAST_CONFIDENCE


def robust_offset(misses: Array, rates: Array) -> Array:
    def residuals(offset: Array) -> Array:
        return (rates @ offset - misses).ravel()

    return least_squares(residuals, np.zeros(3), loss="soft_l1", f_scale=TYPICAL_MISS_METRES).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    photos = [
        p for each in parser.parse_args().datasets for p in sorted(each.glob("photos/*.jpg"))
    ]
    observed = list(filter(None, map(observe, photos)))
    misses, rates, counted = (np.stack(each, 1) for each in zip(*observed, strict=True))
    offsets = np.array(
        [
            robust_offset(miss[sure], rate[sure]) if sure.any() else np.zeros(3)
            for miss, rate, sure in zip(misses, rates, counted, strict=True)
        ]
    )
    offsets = (offsets + offsets[MIRRORED] * (-1, 1, 1)) / 2
    offsets[np.isin(NAMES, TORSO), :2] = 0  # `bodycast calibrate` finds these
    table = dict(zip(NAMES, np.round(1000 * offsets).astype(int).tolist(), strict=True))
    OFFSET_FILE.write_text(json.dumps({"mediapipe": table}).replace("], ", "],\n") + "\n")
    print(f"Measured on {len(observed)} of {len(photos)} photos")


if __name__ == "__main__":
    main()
