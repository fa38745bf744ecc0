"""The fit's 2D keypoint error beside MediaPipe Holistic's, on photos with COCO's labels.

    python benchmarks/keypoints.py FOLDER

FOLDER holds the photos and a person_keypoints.json. MediaPipe finds one person in a photo, and the
fit of that person is compared. Errors are percentages of the longer side of the labelled box.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import bodycast
from bodycast.perception.holistic import detect_holistic
from bodycast.perception.keypoints import COCO_ORDER
from bodycast.photo import read_photo
from bodycast_core.arrays import Array

_SAME_PERSON_PERCENT = 15
_LEAST_LABELLED = 8


def errors(pixels: Array, people: list[dict]) -> Array:
    """The mean error of (17, 2) keypoints against each labelled person."""
    labels = np.reshape([each["keypoints"] for each in people], (-1, 17, 3))
    apart = np.linalg.norm(labels[..., :2] - pixels, axis=2)
    sides = [max(each["bbox"][2:]) for each in people]
    return 100 * np.average(apart, 1, labels[..., 2] > 0) / sides


def main(folder: Path) -> None:
    coco, rows = json.loads((folder / "person_keypoints.json").read_text()), []
    for image in coco["images"]:
        people = [
            each
            for each in coco["annotations"]
            if each["image_id"] == image["id"] and each["num_keypoints"] >= _LEAST_LABELLED
        ]
        path = folder / image["file_name"]
        if not people or (seen := detect_holistic(read_photo(path).rgb)) is None:
            continue
        theirs = errors(seen.pixels[COCO_ORDER], people)
        person = int(theirs.argmin())
        ours = min(
            errors(each.keypoints, people)[person] for each in bodycast.everyone(path, "fit")
        )
        if max(ours, theirs[person]) < _SAME_PERSON_PERCENT:
            rows.append((ours, theirs[person]))
    print("{} people: the fit {:.2f}%, MediaPipe {:.2f}%".format(len(rows), *np.mean(rows, 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
