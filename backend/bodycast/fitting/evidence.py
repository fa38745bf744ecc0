"""Gathering what one person is fitted to: the network's findings, MediaPipe's and the user's."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ..completion.completer import Completion
from ..networks.crops import STRIDE, box_of
from ..networks.parsing import ParsedCrop
from ..networks.tensors import as_image
from ..perception import checks
from ..perception.given import shrink_of, shrunk_intrinsics
from ..perception.inference import Perception
from ..perception.keypoint_detection import detect, search
from ..perception.keypoints import Keypoints
from ..perception.scene import Scene
from .clothing import Clothing
from .config import Config
from .fitter import Evidence
from .sides import resolve_left_right

_SAME_DETECTOR = 0.01  # of their extent: how far they move when a photo is saved again


@dataclass(frozen=True, eq=False)
class Subject:
    """One person of a scene, ready to be fitted. Pixels are those of `Photo.rgb`."""

    scene: Scene
    number: int
    perception: Perception  # the networks' output, which their scan goes on from
    evidence: Evidence
    completion: Completion | None = None
    parsed: ParsedCrop | None = None  # what they wear, if that is known before their scan

    @property
    def found_keypoints(self) -> Array:
        """(135, 3) x, y and confidence of the evidence's keypoints, at the photo's own size."""
        photo, found = self.scene.photo, self.evidence.keypoints
        enlarge = np.divide(photo.size, photo.rgb.shape[1::-1])
        return np.column_stack([found.pixels * enlarge, found.confidence])


def gather_evidence(scene: Scene, perception: Perception, config: Config) -> Evidence:
    """Choose a person's keypoints, mask and dense cues among the user's and the detectors'."""
    photo, given, tilt = scene.photo, scene.given, scene.camera.tilt
    intrinsics = shrunk_intrinsics(photo, scene.camera.intrinsics)
    keypoints, mask = given.keypoints, given.mask
    if mask is None:
        mask = cut_out(photo.alpha, pieces_on(perception.mask, perception.dense.cells.pixels))
    has_outline = (mask > 127).any()
    around = box_of(mask > 127) if (box := given.box) is None else box
    detection = None
    if perception.dense.shows_head:  # without one, MediaPipe makes one up
        detection = detect(photo.rgb, intrinsics, around.reshape(2, 2))
    witness = keypoints or (detection.keypoints if detection else None)
    own = Evidence(intrinsics, perception.dense.keypoints, dense=perception.dense, tilt=tilt)
    settled = resolve_left_right(own, witness, config)
    dense = settled if not keypoints or checks.same_person(keypoints, settled.keypoints) else None
    if (
        keypoints
        and not (dense or given.is_saved)
        and (elsewhere := search(photo.rgb, intrinsics))
    ):
        checks.not_of_a_copy(keypoints, elsewhere.keypoints)
    trusted = keypoints or settled.keypoints
    if detection and not checks.same_person(trusted, detection.keypoints):
        detection = None
    keypoints = keypoints or (detection.keypoints if detection else trusted)
    if given.is_saved:
        again = [*([detection.keypoints] if detection else []), settled.keypoints]
        keypoints = replace(keypoints, detector=_detector_of(keypoints, again))
    else:
        checks.large_enough(keypoints, shrink_of(photo)[0])
        if given.mask is not None:
            checks.covers(mask, keypoints)
    keypoints_3d = detection.keypoints_3d if detection else None
    outline, clothing = mask if has_outline else None, _clothing(perception)
    return Evidence(intrinsics, keypoints, keypoints_3d, outline, {}, dense, tilt, clothing)


def _clothing(perception: Perception) -> Clothing:
    to_map = np.diag([1 / STRIDE, 1 / STRIDE, 1]) @ perception.crop.from_photo
    return Clothing(as_image(perception.parsed.front[:, 1:].softmax(1)), to_map)


def _detector_of(saved: Keypoints, found_again: list[Keypoints]) -> str:
    """The detector that finds the saved keypoints again. If none does, the user gave them."""
    nearest = min(found_again, key=lambda each: checks.disagreement(saved, each))
    is_same = checks.disagreement(saved, nearest) < _SAME_DETECTOR * saved.extent
    return nearest.detector if is_same else "openpose"


def pieces_on(mask: Array, pixels: Array) -> Array:
    """An (H, W) uint8 mask without the pieces that none of the body's (N, 2) pixels lie on."""
    _, pieces = cv2.connectedComponents((mask > 127).view(np.uint8))
    columns, rows = pixels.astype(int).T
    is_off = np.bincount(pieces[rows, columns], minlength=pieces.max() + 1) == 0
    is_off[0] = False
    return np.where(is_off[pieces], np.uint8(0), mask) if is_off.any() else mask


def cut_out(alpha: Array | None, detected: Array) -> Array:
    """The photo's alpha if it outlines the person, not, say, a frame; else the network's."""
    if alpha is None:
        return detected
    opaque, person = alpha > 127, detected > 127
    return alpha if (opaque & person).sum() > 0.75 * opaque.sum() else np.minimum(alpha, detected)
