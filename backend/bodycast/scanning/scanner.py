"""The scan stage: depth, normals, albedo and parsing of a fitted person, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import Camera, transform
from bodycast_core.records.parsing import UNLABELLED, Label, Outfit
from bodycast_core.records.scan import ScanMaps

from ..fitting.evidence import Subject
from ..fitting.fitter import Fit
from ..networks.crops import Crop
from ..networks.loading import Networks
from ..networks.parsing import ParsedCrop, classes_in_photo
from ..perception.human_parsing import parse_person
from ..photo.reading import Original
from ..runtime.progress import SILENT, Reporter
from ..runtime.threads import one_blas_thread
from .maps import scan_maps


@dataclass(frozen=True, eq=False)
class Parsing:
    """What a person wears. A saved result keeps only the first two fields."""

    classes: Array  # (H, W) uint8 `Label`s over the photo
    outfit: Outfit  # from the networks, also the attributes of garments that are not worn
    parsed: ParsedCrop | None = None  # the chances in front and behind, and the hidden extents
    crop: Crop | None = None  # where `parsed` lies in the photo
    is_painted: bool = False  # the user has corrected the classes


@dataclass(frozen=True, eq=False)
class ScannedView:
    """One photo of a person, fitted and scanned: all that the avatar stage takes."""

    model: BodyModel
    params: BodyParams  # in the world
    camera: Camera  # of the photo at its own size, which may be larger than `photo`
    found_keypoints: Array  # (135, 3) x and y in the camera's pixels, and confidence
    photo: Array  # (H, W, 3) uint8
    maps: ScanMaps  # (H, W)
    parsing: Parsing | None = None  # results of version 1 have none
    # A partial photo's completion: (h, w, 4) uint8, and its box in the camera's pixels
    completed: tuple[Array, Array] | None = None
    original: Original | None = None  # the upright photo's file, if it is sharper than `photo`
    pinned: frozenset[str] = frozenset()  # as in `Fit`: the avatar keeps those where they are

    @cached_property
    def body(self) -> PosedBody:
        """The fitted body in the world."""
        return pose_body(self.model, self.params)

    @property
    def vertices_camera(self) -> Array:
        return transform(self.camera.camera_from_world, self.body.vertices)

    @property
    def intrinsics(self) -> Array:
        """(3, 3) of `photo` and `maps`."""
        shrink = np.divide(self.maps.mask.shape[::-1], self.camera.image_size)
        return np.diag([*shrink, 1]) @ self.camera.intrinsics


@one_blas_thread()
def scan_person(
    subject: Subject, fit: Fit, networks: Networks, progress: Reporter = SILENT
) -> ScannedView:
    """Predict the clothed surface round a fitted body, and parse what the person wears."""
    look, mask, photo = subject.perception, subject.evidence.mask, subject.scene.photo
    if mask is None:
        raise BodycastError("The person's outline was not found: give it with --mask.")
    progress("Scanning")
    body = subject.evidence.intrinsics, fit.vertices_camera, fit.model.faces
    maps = scan_maps(networks, look, photo.rgb, mask, *body)
    parsed = subject.parsed or parse_person(photo.rgb, look, networks.decoders)
    classes, made = classes_in_photo(parsed.front, look.crop, mask > 127), subject.completion
    if (given := subject.scene.given.parsing) is not None:  # the mask still says who is there
        is_painted = (given != Label.BACKGROUND) & (given != UNLABELLED)
        classes = np.where(is_painted & (classes != Label.BACKGROUND), given, classes)
    return ScannedView(
        model=fit.model,
        params=fit.params,
        camera=subject.scene.placed_camera(fit.camera_from_world),
        found_keypoints=subject.found_keypoints,
        photo=photo.rgb,
        maps=maps,
        parsing=Parsing(classes, parsed.outfit, parsed, look.crop, given is not None),
        completed=(made.rgba, made.box * np.tile(photo.size, 2)) if made else None,
        original=photo.original and photo.original.turned(subject.scene.quarter_turns),
        pinned=fit.pinned,
    )
