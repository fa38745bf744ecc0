"""Cameras: the paper's, and a photographer's."""

import math
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm, project

from .. import settings
from ..common.geometry import turn
from ..common.rng import Rng
from ..people.persons import Person

_OPENCV_FROM_OPENGL = np.diag([1.0, -1.0, -1.0])
_SMPL_PELVIS = np.array([0.0, -0.22, 0.03])  # from the origin that the paper's ranges move
_PAPER_DIAGONAL_PIXELS = 1200
_NEAREST_METRES = 0.4  # between the camera and the person
_LOWEST_METRES = 0.2
_SHORTEST_CROPPED_MM = 45
_USUAL_PITCH_DEGREES = (-20, 35)
_DIRECTIONS = np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    camera: Camera
    framing: str

    @property
    def position(self) -> Array:
        return np.linalg.inv(self.camera.camera_from_world)[:3, 3]

    @property
    def heading(self) -> Array:
        """(3, 3) level axes, as columns: right, up, and from the person toward the camera."""
        x, _, z = self.position
        return turn(1, math.atan2(x, z))


def draw_viewpoint(
    rng: Rng, ranges: settings.CameraSettings, person: Person, size: tuple[int, int]
) -> Viewpoint:
    if rng.pick(ranges.rigs) == "facsimile":
        return Viewpoint(_facsimile(rng, ranges, person, size), "whole")
    low, high = ranges.focal_mm
    # Whole millimetres, which is all that EXIF can hold. Short lenses are the common ones.
    focal_mm = min(max(round(low * (high / low) ** rng.uniform() ** 1.25), low), high)
    yaws = ranges.frontal_yaw_degrees if rng.chance(ranges.frontal) else None
    yaw = math.radians(rng.peaked(*yaws) if yaws else rng.uniform(*ranges.yaw_degrees))
    lowest, highest = np.clip(_USUAL_PITCH_DEGREES, *ranges.pitch_degrees)
    pitch = math.radians(rng.peaked(lowest, highest, peak=5))
    roll = math.radians(rng.peaked(*ranges.roll_degrees)) * (0.5 if rng.chance(0.4) else 0.15)
    if rng.chance(ranges.unusual):
        pitch = math.radians(rng.uniform(*ranges.pitch_degrees))
        roll = math.radians(rng.peaked(*ranges.roll_degrees))
    roll = float(np.clip(roll, *np.radians(ranges.roll_degrees)))
    framing = rng.pick(ranges.framings)
    if person.pose_kind in ("lying", "inverted"):  # the cuts are made for a head on top
        framing = "whole"
    points, fill = _framed_points(rng, person, framing), rng.peaked(*ranges.fill, peak=0.9)
    place = rng.numpy.beta(3, 3, 2)
    intrinsics = intrinsics_from_focal_mm(focal_mm, *size)
    if framing != "whole" and focal_mm >= _SHORTEST_CROPPED_MM and rng.chance(ranges.cropped):
        # The larger photo was centred on the hips.
        above_hips = (points[:, 1].max() + points[:, 1].min()) / 2 - person.joints[0, 1]
        intrinsics[1, 2] += size[1] * np.clip(above_hips / np.ptp(points[:, 1]), -0.8, 0.8)
    everything = _outline(person)
    for _ in range(60):  # raise a camera that would be underground
        rotation = _OPENCV_FROM_OPENGL @ turn(2, -roll) @ turn(0, pitch) @ turn(1, -yaw)
        least_depth = _NEAREST_METRES - (everything @ rotation[2]).min()
        turned = points @ rotation.T
        shift = _frame(
            turned, intrinsics, size, fill if framing == "whole" else None, place, least_depth
        )
        if (-shift @ rotation)[1] >= _LOWEST_METRES:
            break
        pitch += 0.02
    return Viewpoint(Camera(intrinsics, size, _matrix(rotation, shift)), framing)


def _facsimile(
    rng: Rng, ranges: settings.CameraSettings, person: Person, size: tuple[int, int]
) -> Camera:
    """The body turns about its pelvis, by y, x, then z, before a camera that looks along -z."""
    shift = [
        rng.uniform(*each) for each in (ranges.facsimile_x, ranges.facsimile_y, ranges.facsimile_z)
    ]
    angles = (ranges.facsimile_x_degrees, ranges.facsimile_y_degrees, ranges.facsimile_z_degrees)
    x, y, z = (turn(axis, math.radians(rng.uniform(*each))) for axis, each in enumerate(angles))
    rotation = z @ x @ y
    offset = shift + _SMPL_PELVIS - rotation @ person.joints[0]
    focal = ranges.facsimile_focal_pixels * math.hypot(*size) / _PAPER_DIAGONAL_PIXELS
    intrinsics = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    flip = _OPENCV_FROM_OPENGL
    return Camera(intrinsics, size, _matrix(flip @ rotation, flip @ offset))


def _outline(person: Person) -> Array:
    """The person's outermost points, in some hundred directions."""
    points = np.concatenate([surface.vertices[::3] for surface in person.surfaces])
    return points[(_DIRECTIONS @ points.T).argmax(1)].astype(float)


def _framed_points(rng: Rng, person: Person, framing: str) -> Array:
    """What the frame must span: everything, or the body's line between two cuts."""
    points = _outline(person)
    if framing == "whole":
        return points

    def between(lower: str, upper: str, share: float) -> Array:
        start, end = (
            person.joints[[JOINT[name.format(side)] for side in ("left", "right")]].mean(0)
            for name in (lower, upper)
        )
        return start + share * (end - start)

    top = between("neck", "head", rng.peaked(2.6, 4.8))
    bottom = between("{}_knee", "{}_ankle", rng.uniform(1.25, 1.6))
    if framing in ("headless", "torso"):
        top = between("neck", "head", rng.uniform(-0.6, 0.6))
    if framing in ("legless", "torso"):
        bottom = between("{}_hip", "{}_knee", rng.uniform(-0.4 * (framing == "legless"), 0.9))
    ends = np.stack([top, bottom])
    if np.ptp(ends[:, 1]) < 0.3:  # someone who lies or bends has no such line
        return np.concatenate([ends, person.joints[:1] + np.outer([-1, 1], (0, 0.25, 0))])
    return ends


def _frame(
    points: Array,
    intrinsics: Array,
    size: tuple[int, int],
    fill: float | None,
    place: Array,
    least_depth: float,
) -> Array:
    """The (3,) shift after which (N, 3) points fill a share of the frame, or all of its height."""
    frame, focal = np.array(size), intrinsics[0, 0]
    centre = (points.max(0) + points.min(0)) / 2
    shift = np.array([0, 0, max(least_depth + centre[2], 1) + 2 * focal / size[1]]) - centre
    for _ in range(40):  # small steps, since a short lens couples them all
        pixels = project(points + shift, intrinsics)
        low, extent = pixels.min(0), np.ptp(pixels, axis=0)
        depth = centre[2] + shift[2]
        if fill:
            wanted, zoom = place * (frame - extent), (extent / frame).max() / fill
        else:
            wanted = np.array([0.25 + 0.5 * place[0], 0.5]) * frame - extent / 2
            zoom = extent[1] / frame[1]
        shift[:2] += 0.5 * (wanted - low) * depth / focal
        shift[2] = max(depth * zoom**0.25 - centre[2], least_depth)
    return shift


def _matrix(rotation: Array, shift: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, shift
    return matrix
