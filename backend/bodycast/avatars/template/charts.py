"""Each body part unrolled like a sleeve, into a chart in which its unseen side can be painted.

A chart's rows are rings round the part, so that a hem, a belt or a stripe is level in it. Columns
start at the back, pass the front in the middle, and wrap round. A right part's chart is mirrored,
so it matches the left's pixel for pixel. Charts come from skinning weights and the T-pose alone:
they suit any mesh and know nothing of its UV seams.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bodycast.geometry.raster import Raster, rasterize
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody
from bodycast_core.body.skeleton import HAND_JOINTS, JOINT, JOINT_COUNT, SIDES
from bodycast_core.geometry.easing import smoothstep

from ...geometry.distance_transforms import nearest_inside

PAIRED_PARTS = ("arm", "leg", "hand", "foot", "eye")
PARTS = (
    *("trunk", "head", "skirt", "mouth", "teeth", "headpiece"),
    *(f"{side}_{limb}" for limb in PAIRED_PARTS for side in SIDES),
)
CHARTED = tuple(name for name in PARTS if name.endswith(("trunk", "head", "skirt", "arm", "leg")))
PART = {name: index for index, name in enumerate(PARTS)}
HANDS = (PART["left_hand"], PART["right_hand"])
CLOTHED = tuple(PART[name] for name in ("trunk", "skirt", "left_leg", "right_leg"))
FEET = (PART["left_foot"], PART["right_foot"])
EYES = (PART["left_eye"], PART["right_eye"])
HEAD = (PART["head"], PART["mouth"], PART["teeth"], PART["headpiece"], *EYES)

_X, _Y, _Z = np.eye(3)
# For a left part: the direction in which the rows follow each other, and that of its front.
_AXES = {"trunk": (-_Y, _Z), "arm": (_X, _Z), "leg": (-_Y, _Z), "skirt": (-_Y, _Z)}
_HEAD_FINENESS = 1.6


@dataclass(frozen=True, eq=False)
class Chart:
    corners: Array  # (F, 3, 2) float32: where each of the model's triangles lies, in pixels
    raster: Raster  # the part's outermost surface under each pixel
    points: Array  # (H, W, 3): that surface in the T-pose, or the nearest where there is none
    levels: Array  # (H,) metres along the part; in the head, radians from its pole

    @property
    def azimuths(self) -> Array:
        """(W,) radians from the front."""
        width = self.points.shape[1]
        return ((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi


def part_shares(model: BodyModel, rest: PosedBody) -> Array:
    """(V, parts) float32: how much each vertex belongs to each part. Rows sum to one."""
    part = np.full(JOINT_COUNT, PART["trunk"])
    part[[JOINT["head"], JOINT["jaw"]]] = PART["head"]
    for side in SIDES:
        part[HAND_JOINTS[side]] = PART[f"{side}_hand"]
        for limb, joints in {
            "arm": ("shoulder", "elbow"),
            "leg": ("hip", "knee"),
            "hand": ("wrist",),
            "foot": ("ankle", "foot"),
            "eye": ("eye_smplhf",),
        }.items():
            part[[JOINT[f"{side}_{joint}"] for joint in joints]] = PART[f"{side}_{limb}"]
    shares = np.maximum(model.weights @ np.eye(len(PARTS), dtype=np.float32)[part], 0)
    # The seat goes with the legs: at that level the trunk shows only its crotch, and no flanks.
    x, y, _ = (rest.vertices - rest.joints[[JOINT["left_hip"], JOINT["right_hip"]]].mean(0)).T
    seat, leftward = (
        shares[:, PART["trunk"]] * smoothstep(0.05, -0.01, y),
        smoothstep(-0.01, 0.01, x),
    )
    shares[:, PART["trunk"]] -= seat
    shares[:, PART["left_leg"]] += seat * leftward
    shares[:, PART["right_leg"]] += seat * (1 - leftward)
    shares **= 3
    shares[shares < 0.02 * shares.max(1, keepdims=True)] = 0
    return shares / shares.sum(1, keepdims=True)


def head_centre(joints: Array) -> Array:
    """The middle of the skull: level with the eyes, and about above the ears' openings."""
    eyes = joints[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]]
    return eyes.mean(0) - 0.065 * _Z


def unroll(
    name: str, vertices: Array, rest: PosedBody, faces: Array, shares: Array, pixel_metres: float
) -> Chart:
    """Unwrap a body part into a chart. T-posed vertices belong to it by their (V,) shares."""
    side, _, kind = name.rpartition("_")
    flip = np.array([-1 if side == "right" else 1, 1, 1])
    points, inside = vertices * flip, shares > 0
    if kind == "head":
        azimuth, level, radius = _spherical(points - head_centre(rest.joints), _Y, _Z)
        pixel_metres /= _HEAD_FINENESS
    else:
        azimuth, level, radius = _cylindrical(points, inside, *_AXES[kind])
    if kind == "trunk":
        level = level + _collar_drop(points - rest.joints[JOINT["neck"]], azimuth, radius)
    typical_radius = np.percentile(radius[inside], 75)
    first, last = level[inside].min(), level[inside].max()
    length = (last - first) * (typical_radius if kind == "head" else 1)
    width, height = (
        int(np.clip(metres / pixel_metres, 16, 1024))
        for metres in (2 * np.pi * typical_radius, length)
    )
    turns = azimuth[faces] / (2 * np.pi) + 0.5
    turns -= np.round(turns - turns[:, :1])  # a triangle on the back's midline stays in one piece
    rows = (level[faces] - first) / max(last - first, 1e-9)
    corners = np.stack([turns * width, rows * height], -1).astype(np.float32)
    raster = _draw_outermost(corners, radius[faces], inside[faces].any(1), (width, height))
    levels = first + (np.arange(height) + 0.5) / height * (last - first)
    surface = raster.interpolate(vertices, faces)
    if raster.covered.any():
        surface = surface.reshape(-1, 3)[nearest_inside(raster.covered)[1]]
    return Chart(corners, raster, surface, levels)


def _collar_drop(from_neck: Array, azimuth: Array, radius: Array) -> Array:
    """What to add to the trunk's levels so that its top rings lie as collars do.

    They run round the neck and not across the shoulders, and are higher behind than in front.
    """
    outward = 0.6 * (np.minimum(radius, 0.16) - 0.16)
    return (outward - 0.022 * np.cos(azimuth)) * smoothstep(-0.3, -0.08, from_neck[:, 1])


def _spherical(offsets: Array, pole: Array, front: Array) -> tuple[Array, Array, Array]:
    across, forward = offsets @ np.cross(pole, front), offsets @ front
    polar = np.arctan2(np.hypot(across, forward), offsets @ pole)
    return np.arctan2(across, forward), polar, np.linalg.norm(offsets, axis=1)


def _cylindrical(
    points: Array, inside: Array, along: Array, front: Array
) -> tuple[Array, Array, Array]:
    """Azimuth, level and radius about a line that follows the middle of the part."""
    level, section = points @ along, points @ np.array([np.cross(front, along), front]).T
    rings = np.array_split(np.flatnonzero(inside)[np.argsort(level[inside])], 12)
    rings = [ring for ring in rings if len(ring)]
    middles = [(section[ring].min(0) + section[ring].max(0)) / 2 for ring in rings]
    ring_levels = [level[ring].mean() for ring in rings]
    across, forward = (
        coordinate - np.interp(level, ring_levels, middle)
        for coordinate, middle in zip(section.T, gaussian_filter1d(middles, 1, 0).T, strict=True)
    )
    return np.arctan2(across, forward), level, np.hypot(across, forward)


def _draw_outermost(corners: Array, radii: Array, drawn: Array, size: tuple[int, int]) -> Raster:
    """Draw the chosen triangles, and again a turn to each side for those that wrap round."""
    faces = np.flatnonzero(drawn).astype(np.int32)
    pixels = np.concatenate([corners[faces] + (turn * size[0], 0) for turn in (-1, 0, 1)])
    depths = np.tile(100 - radii[faces].ravel(), 3)
    separate = np.arange(len(depths), dtype=np.int32).reshape(-1, 3)
    raster = rasterize(pixels.reshape(-1, 2), depths, separate, size)
    face = np.where(raster.covered, faces[raster.face % len(faces)], np.int32(-1))
    return Raster(face, raster.depth, raster.barycentric)
