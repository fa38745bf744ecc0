"""Gathering what a photo is fitted to: its camera, and the user's or the detector's findings."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.camera import intrinsics_from_focal_mm
from bodycast_core.errors import BodycastError

from .fitting.config import CameraConfig
from .fitting.fitter import Evidence
from .options import Options
from .perception.detection import Detection, detect
from .perception.keypoints import BODY, Keypoints
from .perception.openpose import read_openpose
from .photo import Photo, read_mask
from .photo.finding import SUFFIXES

LEAST_PIXELS = 64  # across the person's keypoints
LEAST_KEYPOINTS = 5


def choose_intrinsics(photo: Photo, options: Options, config: CameraConfig) -> tuple[Array, str]:
    """The camera of the photo at its own size, and where it came from."""
    if config.intrinsics:
        focal_x, focal_y, centre_x, centre_y = config.intrinsics
        return np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]]), "given"
    source = "given" if options.focal_mm else "exif" if photo.focal_mm else "default"
    focal_mm = options.focal_mm or photo.focal_mm or config.default_focal_mm
    return intrinsics_from_focal_mm(focal_mm, *photo.size), source


def gather_evidence(photo: Photo, stem: str, intrinsics: Array, options: Options) -> Evidence:
    """The evidence in the pixels of `photo.rgb`, given the intrinsics of the photo's own size."""
    shrink = np.array(photo.rgb.shape[1::-1]) / photo.size
    intrinsics = np.diag([*shrink, 1]) @ intrinsics
    given, mask = None, None
    if options.keypoints:
        path = _companion(options.keypoints, stem, "_keypoints", {".json"})
        given = read_openpose(path, photo.size)
        given = _checked(replace(given, pixels=given.pixels * shrink))
    if options.mask:
        mask = read_mask(_companion(options.mask, stem, "_mask", SUFFIXES), photo)

    around = None if given is None else given.pixels[given.confidence > 0]
    if around is None and mask is not None:
        around = np.argwhere(mask > 127)[:, ::-1]
    detection = detect(photo.rgb, intrinsics, around)
    if given is not None and detection is not None and not _agree(given, detection.keypoints):
        detection = None
    keypoints = given or _checked(_found(detection).keypoints)
    if mask is None and detection is not None:
        mask = cut_out(photo.alpha, detection.mask)
    if mask is not None and not (mask > 127).any():
        mask = None
    sketch = detection.sketch if detection else None
    return Evidence(intrinsics, keypoints, sketch, mask, options.height)


def _companion(path: Path, stem: str, ending: str, suffixes: set[str] | frozenset[str]) -> Path:
    """The file itself, or the one in a folder that is named after the photo."""
    if not path.is_dir():
        return path
    files = [each for each in path.iterdir() if each.suffix.lower() in suffixes]
    for name in (stem + ending, stem):
        matches = sorted(each for each in files if each.stem == name)
        if len(matches) > 1:
            raise BodycastError(f"{path} has both {matches[0].name} and {matches[1].name}.")
        if matches:
            return matches[0]
    example = ".png" if ".png" in suffixes else ".json"
    raise BodycastError(f"{path} has no {stem}{ending}{example} or {stem}{example}.")


def _found(detection: Detection | None) -> Detection:
    if detection is None:
        raise BodycastError(
            "No person was found. The face must show, and the person must not be too small "
            "in the photo: crop it closer."
        )
    return detection


def _checked(keypoints: Keypoints) -> Keypoints:
    if (keypoints.confidence[BODY] > 0.3).sum() < LEAST_KEYPOINTS:
        raise BodycastError("Too little of the person shows to fit a body.")
    if keypoints.extent < LEAST_PIXELS:
        raise BodycastError(
            f"The person is too small: {keypoints.extent:.0f} pixels, where a fit needs "
            f"{LEAST_PIXELS}. Use a larger photo, or crop a large one closer."
        )
    return keypoints


def _agree(given: Keypoints, detected: Keypoints) -> bool:
    """Whether the detector saw the person that the user's keypoints are of."""
    both = np.minimum(given.confidence, detected.confidence)[BODY] > 0.3
    distances = np.linalg.norm(given.pixels - detected.pixels, axis=1)[BODY][both]
    return both.sum() >= 3 and np.median(distances) < 0.06 * given.extent


def cut_out(alpha: Array | None, detected: Array) -> Array:
    """The photo's alpha if it outlines the person, not, say, a frame; else the detector's."""
    if alpha is None:
        return detected
    opaque, person = alpha > 127, detected > 127
    return alpha if (opaque & person).sum() > 0.75 * opaque.sum() else np.minimum(alpha, detected)
