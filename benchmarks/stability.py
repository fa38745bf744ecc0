"""How much a result changes when its photo loses a row and a column, or is saved again.

A photo's movement is the mean over its 12 limb joints, about the middle of the hips.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import bodycast
from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import COCO_LIMB_JOINTS
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.records.result import Result
from bodycast_core.result_file import read_result

STEADY_MM = 15


def worn(result: Result) -> set[tuple[str, str]]:
    return {(part.name, part.kind) for part in result.avatar.parts} if result.avatar else set()


def limb_joints(result: Result) -> Array:
    """(12, 3) millimetres in the camera's axes, from between the hips."""
    joints, hips = 1000 * result.joints_camera, [JOINT[f"{side}_hip"] for side in SIDES]
    return joints[COCO_LIMB_JOINTS] - joints[hips].mean(0)


def changed(photo: Path, how: str, folder: Path) -> Path:
    with Image.open(photo) as image:
        if how == "crop":
            cropped = image.crop((1, 1, *image.size))
            cropped.save(path := folder / "photo.png", compress_level=1, exif=image.getexif())
        else:
            image.save(path := folder / "photo.jpg", quality=90, exif=image.getexif())
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("results", type=Path, help="their output of `bodycast fit` or `avatar`")
    parser.add_argument("--change", choices=("crop", "save"), default="crop")
    arguments, same, moves = parser.parse_args(), [], []
    for photo in sorted(arguments.photos.glob("*.jpg")):
        before = read_result(arguments.results / photo.stem / "result.npz")
        with tempfile.TemporaryDirectory() as folder:
            path = changed(photo, arguments.change, Path(folder))
            after = (bodycast.avatar if before.avatar else bodycast.fit)(path)
        moves.append(np.linalg.norm(limb_joints(after) - limb_joints(before), axis=1).mean())
        same.append(worn(before) == worn(after))
        if moves[-1] > STEADY_MM or not same[-1]:
            print(f"{photo.stem}: {moves[-1]:.0f} mm", *sorted(worn(before) ^ worn(after)))
    steady = sum(each <= STEADY_MM for each in moves)
    print(f"joints: median {np.median(moves):.1f} mm, worst {max(moves):.0f} mm")
    print(f"within {STEADY_MM} mm: {steady} of {len(moves)}; the same parts: {sum(same)}")


if __name__ == "__main__":
    main()
