"""A scan as evidence: which of its pixels can be trusted to show the surface under them.

The mesh and the mask are both some pixels off the person, so trust fades toward the mask's
edge and round everything that hides something else.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...geometry.colours import colour_distance, likeness, local_mean, typical_colour
from ...geometry.distance_transforms import metres_from
from ..template.charts import CLOTHED, HANDS, HEAD, PART
from ..template.uv_layout import AtlasLayout
from .held import clear_of_held
from .occlusion import clear_of_occluders

_PIXEL_METRES = 0.0035  # of the working picture, at the person's distance
_MAX_WORKING_SIDE = 900
_MARGIN_METRES, _HAND_MARGIN_METRES = 0.018, 0.035  # how far a sleeve or a finger may be off
_HAND_REACH_METRES = 0.11
_STAIN_METRES = (0.04, 0.08)
_NECKLINE_METRES = 0.36  # below the eyes, at the lowest
DEFAULT_SKIN = np.array([190.0, 150.0, 128.0])


@dataclass(frozen=True, eq=False)
class Shot:
    """One scan's pictures, the front's before the back's, and the avatar as it stands in them."""

    vertices_camera: Array  # (V, 3)
    intrinsics: Array  # (3, 3) of the pictures
    mask: Array  # (H, W) bool
    photo: Array  # (H, W, 3) uint8
    albedo: Array  # (2, H, W, 3) uint8
    normals: Array  # (2, H, W, 3) uint8, as in `ScanMaps`
    is_close_up: bool = False  # only the head is where the pictures have it

    @property
    def pixels_a_metre(self) -> float:
        return float(self.intrinsics[0, 0] / abs(np.median(self.vertices_camera[:, 2])))


@dataclass(frozen=True, eq=False)
class ViewEvidence:
    """A working picture: one side's albedo, at a fixed number of pixels a metre."""

    rgb: Array  # (H, W, 3) float32
    person: Array  # (H, W) float32, from 0 to 1: surely not background
    trust: Array  # (H, W) float32, from 0 to 1: surely the surface that the mesh has there
    parts: Array  # (H, W): the part under each pixel, -1 for none
    rest_points: Array  # (H, W, 3): where the surface under each pixel is in the T-pose
    places: Array  # (V, 2): the vertices, as shares of the picture's width and height
    depths: Array  # (V,)
    facing: Array  # (V,) the cosine between the normal and the way to this side's viewer
    pixel_metres: float
    skin: Array | None  # (3,) the colour of the person's skin, if any shows


def view_evidence(layout: AtlasLayout, shot: Shot) -> tuple[ViewEvidence, ViewEvidence]:
    """Work out which pixels of a shot's front and back can be trusted."""
    faces, vertices, full = layout.faces, shot.vertices_camera, np.array(shot.mask.shape[::-1])
    scale = min(1 / (shot.pixels_a_metre * _PIXEL_METRES), _MAX_WORKING_SIDE / full.max())
    width, height = np.maximum(np.rint(full * scale), 2).astype(int).tolist()
    filtering = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    mask, photo, *albedo = (
        cv2.resize(picture, (width, height), interpolation=filtering).astype(np.float32)
        for picture in (shot.mask * np.uint8(255), shot.photo, *shot.albedo)
    )
    pixel_metres, depths = 1 / (shot.pixels_a_metre * scale), vertices[:, 2]
    places = project(vertices, shot.intrinsics) / full
    facing = -(vertex_normals(vertices.astype(np.float64), faces) * unit(vertices)).sum(1)
    part_of_face = layout.shares.argmax(1)[faces[:, 0]]
    views: list[ViewEvidence] = []
    skin = None
    for rgb, sign in zip(albedo, (1, -1), strict=True):
        size = width, height
        raster = rasterize(places * size, depths, faces, size, farthest=sign < 0)
        parts = np.where(raster.covered, part_of_face[raster.face], -1)
        rest_points = raster.interpolate(layout.rest_vertices, faces)
        from_head: Array = rest_points - layout.head_centre.astype(np.float32)
        if sign > 0:
            doubted = _may_be_gap(parts, from_head, pixel_metres)
            person = _surely_person(photo, mask > 127, doubted, pixel_metres)
            skin = _skin_colour(rgb, person, parts, from_head)
            not_held = clear_of_held(rgb, person > 0.5, parts, from_head, pixel_metres)
        margins = np.where(np.isin(parts, HANDS), _HAND_MARGIN_METRES, _MARGIN_METRES)
        clear = clear_of_occluders(sign * raster.depth, rest_points, margins / pixel_metres)
        trust = person * not_held * clear
        trust *= _agrees_on_skin(rgb, parts, from_head[..., 1], skin, pixel_metres)
        if sign < 0:  # the guess has a stain behind a hand
            from_hands = metres_from(np.isin(views[0].parts, HANDS), pixel_metres)
            trust *= np.where(np.isin(parts, CLOTHED), smoothstep(*_STAIN_METRES, from_hands), 1)
        if shot.is_close_up:
            below_head = (parts >= 0) & ~np.isin(parts, HEAD)
            trust *= smoothstep(0, 0.015, metres_from(below_head, pixel_metres))
        mesh = places, depths, sign * facing
        views.append(
            ViewEvidence(rgb, person, trust, parts, rest_points, *mesh, pixel_metres, skin)
        )
    return views[0], views[1]


def _may_be_gap(parts: Array, from_head: Array, pixel_metres: float) -> Array:
    """(H, W) the mesh's outline and the inseams, as a mask often closes a narrow gap."""
    on_legs = np.isin(parts, (PART["left_leg"], PART["right_leg"]))
    is_inseam = on_legs & (np.abs(from_head[..., 0]) < 0.05)
    return is_inseam | (metres_from(parts < 0, pixel_metres) < 0.015)


def _surely_person(rgb: Array, mask: Array, doubted: Array, pixel_metres: float) -> Array:
    """The mask, less its edge and less what near the edge looks like the background beside it."""
    inward = metres_from(~mask, pixel_metres)
    cell = 0.04 / pixel_metres
    background = local_mean(rgb, metres_from(mask, pixel_metres) > 0.004, cell)
    foreground = local_mean(rgb, smoothstep(0.004, 0.03, inward) ** 2, cell)
    rim = mask & ((inward < 0.025) | doubted)
    to_background, to_foreground = (
        colour_distance(rgb[rim] - mean[rim]) for mean in (background, foreground)
    )
    outside = ~mask
    outside[rim] = to_background + 12 < to_foreground
    # Only what touches the background is background: a white button stays.
    _, regions = cv2.connectedComponents(outside.view(np.uint8))
    outside &= np.bincount(regions[~mask], minlength=regions.max() + 1)[regions] > 0
    return smoothstep(0.004, 0.009, metres_from(outside, pixel_metres))


def _skin_colour(rgb: Array, person: Array, parts: Array, from_head_centre: Array) -> Array | None:
    """From the nose and the cheeks, which glasses, hair and beards cover least; else the hands."""
    x, y, z = np.moveaxis(from_head_centre, -1, 0)
    cheeks = (
        (parts == PART["head"]) & (z > 0.04) & (np.abs(x) < 0.05) & (np.abs(y + 0.035) < 0.017)
    )
    for region in (cheeks, np.isin(parts, HANDS)):
        colours = rgb[region]
        is_lit = (0.3 + colours[:, 0] / 255) ** 3  # not the shadow of a hat or of glasses
        is_warm = smoothstep(-5, 25, colours[:, 0] - colours[:, 2])
        if (
            skin := typical_colour(colours, person[region] * (0.05 + is_warm) * is_lit)
        ) is not None:
            return skin
    return None


def _agrees_on_skin(
    rgb: Array, parts: Array, levels: Array, skin: Array | None, pixel_metres: float
) -> Array:
    """0 where a hand does not show skin, and where skin on the clothes is likely a hand's.

    (H, W) levels are metres above the eyes.
    """
    is_hand, is_skin = np.isin(parts, HANDS), np.zeros(parts.shape, np.float32)
    is_skin[parts >= 0] = likeness(rgb[parts >= 0], DEFAULT_SKIN if skin is None else skin)
    from_hand = metres_from(is_hand, pixel_metres)
    near, around = from_hand < _HAND_REACH_METRES, from_hand < 2 * _HAND_REACH_METRES
    may_be_bare = np.isin(parts, (PART["left_arm"], PART["right_arm"], *HEAD))
    clothes = around & ~near & ~is_hand & ~may_be_bare & (parts >= 0)
    if is_skin[clothes].sum() > 0.35 * clothes.sum():  # bare legs or beige trousers
        near = from_hand < _HAND_MARGIN_METRES
    # An arm that the fit has missed crosses the trunk, but unlike a midriff fills no row of it.
    trunk = np.isin(parts, (PART["trunk"], PART["skirt"])) & (levels < -_NECKLINE_METRES)
    near |= trunk & ((is_skin * trunk).sum(1) < 0.25 * trunk.sum(1))[:, None]
    blots = cv2.blur(is_skin, (3, 3)) > 0.5
    off_skin = smoothstep(0.006, 0.016, metres_from(near & blots, pixel_metres))
    on_skin = is_skin**3 * smoothstep(0.002, 0.012, metres_from(is_skin < 0.5, pixel_metres))
    return np.where(is_hand, on_skin, np.where(may_be_bare, np.float32(1), off_skin))
