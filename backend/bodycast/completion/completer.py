"""From a partial photo to the keypoints that it lacks: align, invert, and detect again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE

from ..networks.crops import Size, box_of
from ..networks.devices import choose_device
from ..perception.keypoints import BODY, COCO_ORDER, MIRRORED, NAMES, Keypoints, indices
from .frame import BACKGROUND, END_JOINTS, HEIGHT, POINT, SIZE, WIDTH, Placing, pair
from .inversion import Inversion, invert
from .networks import Prior, load_prior
from .picture import write_completed
from .poses import PoseGuess, guess_pose

# Finds the person in an (H, W, 3) uint8 picture, within a left, top, right and bottom.
Detector = Callable[[Array, Array], Keypoints | None]

_ADDED_CONFIDENCE = 0.5  # times the detector's: the generator guessed
_ENLARGED = 3  # the completed picture's size over the generator's
_SEAM_PIXELS = 6  # of the completed picture, over which the photo fades into the drawing
_LEAST_PIECE = 0.03  # of the person's area; a head has about 0.07
_BODY_ENDS = [POINT["nose"], *pair("ankle")]
_FRONT_ONLY = indices("nose", "left_eye", "right_eye", "left_big_toe", "right_big_toe")
_FRONT_ONLY += indices("left_small_toe", "right_small_toe")


@dataclass(frozen=True, eq=False)
class Completion:
    keypoints: Keypoints  # the photo's, and those that were added
    added: Array  # (135,) bool
    rgba: Array  # (576, 288, 4) uint8: the photo where it shows, and the drawing elsewhere
    box: Array  # (4,) the picture's left, top, right and bottom in the photo, as shares of it

    def png(self, photo_size: Size) -> bytes:
        """Encode the picture for `Result.completed_png`."""
        return write_completed(self.rgba, self.box * np.tile(photo_size, 2))


def complete(
    rgb: Array,
    mask: Array,
    keypoints: Keypoints,
    detect: Detector,
    *,
    device: str = "auto",
    weights: Path | None = None,
    inversion: Inversion | None = None,
) -> Completion | None:
    """Complete a partial photo; None for a whole one. The (H, W) uint8 mask has its pixels."""
    size, prior = (rgb.shape[1], rgb.shape[0]), load_prior(weights).to(choose_device(device))
    if (guess := partial_pose(keypoints, size, prior)) is None:
        return None
    placing, large = guess.placing.enlarged(_ENLARGED), (_ENLARGED * WIDTH, _ENLARGED * HEIGHT)
    photo = placing.warp(np.dstack([rgb, mask]), large) / np.float32(255)
    within = _within_photo(placing, size, large)
    small, shown = (
        cv2.resize(each, SIZE, interpolation=cv2.INTER_AREA) for each in (photo, within)
    )
    drawn = invert(prior, small, shown > 1, guess, inversion or Inversion())
    drawn = _outlined(drawn, large)
    rgba = _joined(photo, drawn, (within / _SEAM_PIXELS).clip(0, 1)[..., None])
    rgba = _without_strays(rgba, within > _SEAM_PIXELS)

    on_grey = _levels(BACKGROUND + (rgba[..., :3] - BACKGROUND) * rgba[..., 3:])
    found = detect(on_grey, box_of(rgba[..., 3] > 0.5))
    added = np.zeros(len(NAMES), bool)
    if found is not None:
        found = replace(found, pixels=placing.to_photo(found.pixels))
        keypoints, added = _extended(keypoints, found, size, guess.from_behind)
    box = placing.to_photo(np.array([(0, 0), large])) / size
    return Completion(keypoints, added, _levels(rgba), box.ravel())


def partial_pose(keypoints: Keypoints, size: Size, prior: Prior) -> PoseGuess | None:
    """Guess the whole pose, if an upright person's nose or ankle lies beyond the photo."""
    seen = np.pad(_seen(keypoints, size)[COCO_ORDER], (0, len(END_JOINTS)))
    if seen[_BODY_ENDS].all():
        return None
    pixels = np.pad(keypoints.pixels[COCO_ORDER], ((0, len(END_JOINTS)), (0, 0)))
    mean, axes = (each.cpu().double().numpy() for each in (prior.pose_mean, prior.pose_axes))
    guess = guess_pose(pixels, seen, mean, axes)
    if guess and _beyond(guess.placing.to_photo(guess.mean[_BODY_ENDS]), size).any():
        return guess
    return None


def _seen(keypoints: Keypoints, size: Size) -> Array:
    return (keypoints.confidence > SEEN_CONFIDENCE) & ~_beyond(keypoints.pixels, size)


def _beyond(pixels: Array, size: Size) -> Array:
    return ((pixels < 0) | (pixels > size)).any(1)


def _within_photo(placing: Placing, photo_size: Size, size: Size) -> Array:
    """(H, W) float32: how many pixels each is inside the photo's edge, clear of the warp's rim."""
    corners = placing.to_picture(np.array([(0, 0), photo_size]))
    x, y = (
        np.minimum(np.arange(side) - low, high - 1 - np.arange(side))
        for side, (low, high) in zip(size, corners.T, strict=True)
    )
    return (np.minimum.outer(y, x) - max(placing.scale / 2, 1)).astype(np.float32)


def _outlined(drawn: Array, size: Size) -> Array:
    """The drawing at this size, with an edge where its alpha fades in doubt."""
    drawn = cv2.resize(drawn, size, interpolation=cv2.INTER_CUBIC)
    drawn[..., 3] = (drawn[..., 3] - 0.4) / 0.2
    return drawn.clip(0, 1)


def _joined(photo: Array, drawn: Array, photo_share: Array) -> Array:
    """Two RGBA pictures mixed, so that neither's background tints the person."""
    ours, theirs = photo[..., 3:] * photo_share, drawn[..., 3:] * (1 - photo_share)
    colours = photo[..., :3] * ours + drawn[..., :3] * theirs + 1e-3 * BACKGROUND
    return np.dstack([colours / (ours + theirs + 1e-3), ours + theirs])


def _without_strays(rgba: Array, shown: Array) -> Array:
    """Remove the small drawn pieces that hang on nothing of the photo."""
    solid = rgba[..., 3] > 0.25
    count, pieces = cv2.connectedComponents(solid.view(np.uint8))
    kept = np.bincount(pieces[solid & shown], minlength=count) > 0
    areas = np.bincount(pieces[solid], minlength=count)
    kept |= areas > _LEAST_PIECE * areas.sum()
    return np.dstack([rgba[..., :3], rgba[..., 3] * kept[pieces]])


def _levels(picture: Array) -> Array:
    return np.rint(255 * picture).astype(np.uint8)


def _extended(
    keypoints: Keypoints, found: Keypoints, size: Size, from_behind: bool
) -> tuple[Keypoints, Array]:
    """The paper's k_in ⊎ k_ex, for the body's keypoints that lie beyond the photo."""
    seen = _seen(keypoints, size)
    shared = np.flatnonzero((seen & (found.confidence > SEEN_CONFIDENCE))[BODY])
    order = min(  # a drawn face on a real back can exchange the detector's left and right
        (np.arange(len(NAMES)), np.array(MIRRORED)),
        key=lambda each: np.abs(found.pixels[each[shared]] - keypoints.pixels[shared]).sum(),
    )
    pixels, confidence = found.pixels[order], found.confidence[order]
    added = ~seen & (confidence > SEEN_CONFIDENCE) & _beyond(pixels, size)
    added[BODY.stop :] = False
    added[_FRONT_ONLY] &= not from_behind
    return replace(
        keypoints,
        pixels=np.where(added[:, None], pixels, keypoints.pixels),
        confidence=np.where(added, _ADDED_CONFIDENCE * confidence, keypoints.confidence),
    ), added
