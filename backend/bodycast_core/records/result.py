"""What Bodycast makes of one photo."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..body.model import BodyModel, BodyParams, PosedBody, pose_body
from ..geometry.camera import Camera, transform
from ..measurements import Measurements
from .avatar import Avatar
from .parsing import Outfit
from .scan import Scan


@dataclass(frozen=True, eq=False)
class Result:
    """A fitted body and its camera. It stands at the world's origin and faces +Z."""

    name: str  # the photo's stem
    model: BodyModel  # with only the components that `params` uses
    params: BodyParams  # in the world: upright, on the ground
    camera: Camera
    focal_source: str  # "given", "exif", "estimated" or "default"
    scale_is_guess: bool  # true unless the person's height was given
    measurements: Measurements
    keypoints: Array  # (17, 2): the body's own, in COCO's order, in the photo's pixels
    photo_jpeg: bytes  # upright, sRGB, 2048 px at most, without metadata
    mask_png: bytes  # 255 on the person, at the size of `photo_jpeg`
    avatar: Avatar | None = None
    scan: Scan | None = None
    # (N, 4) left, top, right and bottom of everyone found, in the photo's pixels, by their numbers
    people_boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    person: int = 1  # whose result this is; 1 is the most prominent
    # (135, 3) x, y and confidence of what the body was fitted to, in the photo's pixels
    found_keypoints: Array = field(default_factory=lambda: np.zeros((0, 3)))
    warnings: tuple[str, ...] = ()  # where the fit does not match the photo, and what was left out
    completed_png: bytes | None = None  # a partial photo's person, made whole by the generator
    parsing_png: bytes | None = None  # with a scan: a `parsing.Label` for each pixel of the mask
    outfit: Outfit = field(default_factory=dict)  # with a scan: its attributes
    guessed_sizes: tuple[str, ...] = ()  # measurements neither typed nor of a part that shows

    @cached_property
    def body(self) -> PosedBody:
        """The posed body in the world."""
        return pose_body(self.model, self.params)

    @property
    def vertices_camera(self) -> Array:
        return transform(self.camera.camera_from_world, self.body.vertices)

    @property
    def joints_camera(self) -> Array:
        return transform(self.camera.camera_from_world, self.body.joints)

    @cached_property
    def scan_vertices(self) -> Array:
        """The scan's (V, 3) float32 vertices in the world, round the body; none without a scan."""
        if self.scan is None:
            return np.zeros((0, 3), np.float32)
        world_from_camera = np.linalg.inv(self.camera.camera_from_world).astype(np.float32)
        return transform(world_from_camera, self.scan.mesh.vertices_camera)
