"""Reading a dataset's truth files and photos. See docs/research/rendering.md."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.numeric_file import read_arrays

MAX_BYTES = 10**9  # unpacked. A render of 720×960 has 23 MB


def truth_paths(folder: Path) -> list[Path]:
    """List the truth files by name, without hidden ones such as macOS's ._NAME.npz."""
    return sorted(folder.glob("truth/[!.]*.npz"))


def check_has_samples(folder: Path) -> None:
    if not truth_paths(folder):
        raise BodycastError(f"{folder} holds no samples. Make some with `bodycast render`.")


def photo_path(truth_path: Path) -> Path:
    return truth_path.parents[1] / "photos" / f"{truth_path.stem}.jpg"


def parsing_path(truth_path: Path) -> Path:
    """Where a real photo's parsing is, as a picture that can be corrected."""
    return truth_path.parents[1] / "parsing" / f"{truth_path.stem}.png"


def read_truth(
    path: Path, keys: Collection[str] | None = None, optional: Collection[str] = ()
) -> dict[str, Array]:
    """Read these arrays in this order, or all. The rest is never unpacked, and no pickle is."""
    arrays, present = read_arrays(path, None if keys is None else {*keys, *optional}, MAX_BYTES)
    if keys is None:
        return arrays
    if lacking := [key for key in keys if key not in present]:
        raise BodycastError(f"{path} lacks `{lacking[0]}`.")
    return {key: arrays[key] for key in (*keys, *optional) if key in arrays}


def read_rendered_photo(truth_path: Path, like: Array) -> Array:
    """The sample's (H, W, 3) uint8 photo, which has the size of the (H, W) map of its truth."""
    path = photo_path(truth_path)
    try:
        photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except (OSError, cv2.error):
        photo = None
    if photo is None or photo.shape[:2] != like.shape:
        raise BodycastError(f"{path} cannot be read, or is not of its truth's size.")
    return photo
