"""The photo as evidence: which of its pixels can be trusted to show the surface under them.

The fitted body and the mask are both some pixels off the person, so trust fades toward the mask's
edge and round everything that hides something else.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from bodycast.raster import rasterize, vertex_normals
from bodycast_core.arrays import Array
from bodycast_core.camera import project
from bodycast_core.rotations import unit

from .charts import EYES, HANDS, PART
from .colours import likeness, local_mean, ramp, typical_colour
from .layout import Layout
from .regions import metres_from

_PIXEL_METRES = 0.0035  # of the working picture, at the person's distance
_MAX_WORKING_SIDE = 900
_ROOM_METRES = 0.15  # round the body, for hair and for the background's colours
_UNRELATED_METRES = 0.12  # points farther apart on the body do not share their colour
_MARGIN_METRES, _HAND_MARGIN_METRES = 0.022, 0.035  # how far a sleeve or a finger may be off
_HAND_REACH_METRES = 0.11
_DEFAULT_SKIN = np.array([190.0, 150.0, 128.0])


@dataclass(frozen=True, eq=False)
class View:
    """A working picture: the photo round the person, at a fixed number of pixels a metre."""

    rgb: Array  # (H, W, 3) float32
    person: Array  # (H, W) float32, from 0 to 1: surely not background
    trust: Array  # (H, W) float32, from 0 to 1: surely the surface that the body has there
    parts: Array  # (H, W): the part under each pixel, -1 for none
    rest_points: Array  # (H, W, 3): where the surface under each pixel is in the T-pose
    pixels: Array  # (V, 2): the vertices in this picture
    photo_pixels: Array  # (V, 2): and in the photo
    depths: Array  # (V,)
    facing: Array  # (V,) the cosine between the normal and the way to the camera
    pixel_metres: float
    skin: Array  # (3,) the colour of the person's skin


def look(
    layout: Layout, vertices_camera: Array, intrinsics: Array, rgb: Array, mask: Array
) -> View:
    faces, depths = layout.faces, vertices_camera[:, 2]
    photo_pixels = project(vertices_camera, intrinsics)
    per_metre = intrinsics[0, 0] / abs(np.median(depths))
    photo_size, room = np.array(mask.shape[::-1]), _ROOM_METRES * per_metre
    low = np.clip(photo_pixels.min(0) - room, 0, photo_size - 1).astype(int)
    high = np.clip(photo_pixels.max(0) + room, low + 1, photo_size).astype(int)
    scale = min(1 / (per_metre * _PIXEL_METRES), _MAX_WORKING_SIDE / (high - low).max())
    width, height = np.maximum(np.rint((high - low) * scale), 2).astype(int).tolist()
    small, small_mask = (
        cv2.resize(
            picture[low[1] : high[1], low[0] : high[0]],
            (width, height),
            interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
        ).astype(np.float32)
        for picture in (rgb, mask)
    )
    pixel_metres = 1 / (per_metre * scale)
    pixels = (photo_pixels - low) * (width, height) / (high - low)
    raster = rasterize(pixels, depths, faces, (width, height))
    parts = np.where(raster.covered, layout.shares.argmax(1)[faces[:, 0]][raster.face], -1)
    rest_points = raster.interpolate(layout.rest_vertices, faces)
    person = _surely_person(small, small_mask > 127, raster.covered, pixel_metres)
    skin = _skin_colour(small, person, parts, rest_points - layout.head_centre.astype(np.float32))
    is_hand = np.isin(parts, HANDS)
    margins = np.where(is_hand, _HAND_MARGIN_METRES, _MARGIN_METRES) / pixel_metres
    trust = person * _clear_of_occluders(raster.depth, rest_points, margins)
    trust *= _agrees_on_hands(small, parts, skin, pixel_metres)
    normals = vertex_normals(vertices_camera.astype(np.float64), faces)
    return View(
        rgb=small,
        person=person,
        trust=trust,
        parts=parts,
        rest_points=rest_points,
        pixels=pixels,
        photo_pixels=photo_pixels,
        depths=depths,
        facing=-(normals * unit(vertices_camera)).sum(1),
        pixel_metres=pixel_metres,
        skin=skin,
    )


def _surely_person(rgb: Array, mask: Array, body: Array, pixel_metres: float) -> Array:
    """The mask, less its edge and less what near the edge looks like the background beside it."""
    inward = metres_from(~mask, pixel_metres)
    cell = 0.04 / pixel_metres
    background = local_mean(rgb, metres_from(mask, pixel_metres) > 0.004, cell)
    foreground = local_mean(rgb, ramp(inward, 0.004, 0.03) ** 2, cell)
    # A mask also closes narrow gaps, as between the legs, which the body's outline still shows.
    rim = mask & ((inward < 0.03) | (metres_from(~body, pixel_metres) < 0.015))
    to_background, to_foreground = (
        np.linalg.norm(rgb[rim] - mean[rim], axis=1) for mean in (background, foreground)
    )
    outside = ~mask
    outside[rim] = to_background + 12 < to_foreground
    # Only what touches the background is background: a white button stays.
    _, regions = cv2.connectedComponents(outside.view(np.uint8))
    outside &= np.bincount(regions[~mask], minlength=regions.max() + 1)[regions] > 0
    return ramp(metres_from(outside, pixel_metres), 0.005, 0.012)


def _skin_colour(rgb: Array, person: Array, parts: Array, from_head_centre: Array) -> Array:
    """From the nose and the cheeks, which glasses, hair and beards cover least; else the hands."""
    x, y, z = np.moveaxis(from_head_centre, -1, 0)
    cheeks = (
        (parts == PART["head"]) & (z > 0.04) & (np.abs(x) < 0.05) & (np.abs(y + 0.035) < 0.017)
    )
    for region in (cheeks, np.isin(parts, HANDS)):
        colours = rgb[region]
        is_lit = (0.3 + colours[:, 0] / 255) ** 3  # not the shadow of a hat or of glasses
        is_warm = ramp(colours[:, 0] - colours[:, 2], -5, 25)
        if (
            skin := typical_colour(colours, person[region] * (0.05 + is_warm) * is_lit)
        ) is not None:
            return skin
    return _DEFAULT_SKIN


def _agrees_on_hands(rgb: Array, parts: Array, skin: Array, pixel_metres: float) -> Array:
    """0 where a hand does not show skin, and where skin shows on the clothes near a hand."""
    is_hand = np.isin(parts, HANDS)
    from_hand = metres_from(is_hand, pixel_metres)
    near, around = from_hand < _HAND_REACH_METRES, from_hand < 2 * _HAND_REACH_METRES
    is_skin = np.zeros(parts.shape, np.float32)
    is_skin[around] = likeness(rgb[around], skin)
    may_be_bare = np.isin(parts, (PART["left_arm"], PART["right_arm"], PART["head"], *EYES))
    clothes = around & ~near & ~is_hand & ~may_be_bare & (parts >= 0)
    if is_skin[clothes].sum() > 0.35 * clothes.sum():  # bare legs or beige trousers
        near = from_hand < _HAND_MARGIN_METRES
    off_skin = ramp(metres_from(near & (is_skin > 0.5), pixel_metres), 0.006, 0.016)
    on_skin = is_skin**3 * ramp(metres_from(is_skin < 0.5, pixel_metres), 0.002, 0.012)
    return np.where(is_hand, on_skin, np.where(may_be_bare, np.float32(1), off_skin))


@numba.njit(cache=True, nogil=True)
def _clear_of_occluders(depth: Array, rest_points: Array, margins: Array) -> Array:
    """(H, W): 0 on what lies just beside and behind the outline of another stretch of the body."""
    height, width = depth.shape
    clear = np.ones((height, width), np.float32)
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            here = depth[row, column]
            is_outline = False
            for y, x in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                if depth[y, x] > here and _are_unrelated(rest_points, row, column, y, x):
                    is_outline = True
            if not is_outline:
                continue
            margin = margins[row, column]
            reach = int(margin) + 1
            for y in range(max(row - reach, 0), min(row + reach + 1, height)):
                for x in range(max(column - reach, 0), min(column + reach + 1, width)):
                    if depth[y, x] > here - 0.02 and _are_unrelated(
                        rest_points, row, column, y, x
                    ):
                        distance = np.sqrt((y - row) ** 2 + (x - column) ** 2) / margin
                        clear[y, x] = min(clear[y, x], max(3 * distance - 2, 0.0))
    return clear


@numba.njit(cache=True, nogil=True, inline="always")
def _are_unrelated(points: Array, row: int, column: int, y: int, x: int) -> bool:
    squared = 0.0
    for axis in range(3):
        squared += (points[row, column, axis] - points[y, x, axis]) ** 2
    return squared > _UNRELATED_METRES**2
