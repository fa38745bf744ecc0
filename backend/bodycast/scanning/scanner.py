"""The scan's two steps round the fit: the person's outline before it, their surface after."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.scan import Scan

from ..evidence import cut_out
from ..fitting.fitter import Evidence
from ..networks import inference
from ..networks.backbone import load_backbone
from ..networks.decoders import Decoders
from ..networks.devices import choose_device
from ..options import Options
from ..photo import Photo
from .meshing import make_scan

_LEAST_SHARED = 0.1  # of a piece of the network's mask, for it to be of the person who was found


def load_networks(options: Options) -> None:
    """Read the weights, and download the backbone if this is its first use."""
    network, _ = inference.load(options.weights, options.device)
    if isinstance(network, Decoders):
        load_backbone(choose_device(options.device))


def outline(
    photo: Photo, evidence: Evidence, options: Options, progress: Callable[[float, str], None]
) -> tuple[Evidence, inference.Perception]:
    """The evidence with the network's mask, unless the user gave a mask or a cut-out."""
    found = found_person(evidence, photo.rgb.shape[:2])
    left, top, width, height = cv2.boundingRect(found)
    perception = inference.perceive(
        photo.rgb,
        (left, top, left + width, top + height),
        weights=options.weights,
        device=options.device,
        progress=progress,
    )
    if options.mask and evidence.mask is not None:
        return evidence, perception
    mask = cut_out(photo.alpha, pieces_on(perception.mask, found))
    if not (mask > 127).any():
        raise BodycastError("The person's outline was not found: give it with --mask.")
    return replace(evidence, mask=mask), perception


def scan_person(
    perception: inference.Perception,
    photo: Photo,
    evidence: Evidence,
    body_camera: tuple[Array, Array, Array],
    options: Options,
    progress: Callable[[float, str], None],
) -> Scan:
    """The clothed surface round a fitted body, given as its vertices, faces and joints."""
    assert evidence.mask is not None
    vertices, faces, joints = body_camera
    intrinsics = evidence.intrinsics
    progress(0.0, "Scanning")
    maps = inference.scan_maps(perception, photo.rgb, evidence.mask, intrinsics, vertices, faces)
    progress(0.6, "Meshing")
    closed = options.surface == "closed"
    detail = options.detail_mm / 1000
    return make_scan(
        maps, intrinsics, detail, closed=closed, joints_camera=joints, photo=photo.rgb
    )


def found_person(evidence: Evidence, shape: tuple[int, ...]) -> Array:
    """(H, W) uint8, not 0 where the person is thought to be before the network has looked."""
    points = evidence.keypoints.pixels[evidence.keypoints.confidence > 0.3]
    points = points.clip(0, np.subtract(shape[::-1], 1)).astype(np.int32)
    hull = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(points), (1,))
    if evidence.mask is None:
        return hull
    pieces = pieces_on(evidence.mask, hull) > 127
    return pieces.view(np.uint8) if pieces.any() else hull


def pieces_on(mask: Array, person: Array) -> Array:
    """An (H, W) uint8 mask without the pieces that lie off the person, such as a bystander."""
    count, pieces, statistics, _ = cv2.connectedComponentsWithStats((mask > 127).view(np.uint8))
    shared = np.bincount(pieces[person > 0], minlength=count)
    is_off = shared < _LEAST_SHARED * statistics[:, cv2.CC_STAT_AREA]
    is_off[[0, 1 + shared[1:].argmax()] if shared[1:].any() else 0] = False
    return np.where(is_off[pieces], np.uint8(0), mask) if is_off.any() else mask
