"""The picture behind the people, at full sharpness and almost no cost.

Light on flat panels changes slowly, so Cycles traces it at a fraction of the size, on plain
colours. Here each panel's texture is multiplied in, and the panorama fills the rest.
"""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import Camera

from ..common.pixels import decode, sample, shrink
from ..stage.backdrop import Panel
from ..stage.lighting import Lighting
from .scene_builder import mean_colour

_MIP_LEVELS = 7
_SUBPIXELS = np.array([np.arange(8), np.arange(8) * 3 % 8]) / 8 + 1 / 16  # one a row and a column


def paint_background(
    camera: Camera, lighting: Lighting, panels: list[Panel], light: Array | None
) -> Array:
    """(H, W, 3) radiance. `light` is the small (h, w, 4) render of the plain panels, if any."""
    width, height = camera.image_size
    shown, homographies = _visible_panels(camera, panels)
    picture = np.empty((height * width, 3), np.float32)
    order = np.argsort(shown.ravel(), kind="stable")
    ends = np.cumsum(np.bincount(shown.ravel(), minlength=len(panels) + 1))
    if light is not None:
        shares = _block_shares(shown, light.shape[:2], len(panels) + 1)
    for number, pixels in enumerate(np.split(order, ends[:-1])):
        if not len(pixels):
            continue
        rows, columns = np.divmod(pixels, width)
        points = np.stack([columns + 0.5, rows + 0.5, np.ones(len(rows))]).astype(np.float32)
        if number == 0:
            picture[pixels] = _sky(camera, lighting, points)
        elif light is not None:
            panel = panels[number - 1]
            lit = _enlarged(light, shares[number], points[0] / width, 1 - points[1] / height)
            picture[pixels] = (
                _texture(panel, homographies[number - 1], points) * lit / mean_colour(panel.tile)
            )
    return _with_smooth_edges(picture, shown, homographies)


def _with_smooth_edges(picture: Array, shown: Array, homographies: list[Array]) -> Array:
    """(H, W, 3) from (H × W, 3), antialiased along the panels' outlines.

    Each of eight points in such a pixel takes the colour of a neighbour that shows what it hits.
    """
    height, width = shown.shape
    centre = shown[1:-1, 1:-1]
    beside = (shown[:-2, 1:-1], shown[2:, 1:-1], shown[1:-1, :-2], shown[1:-1, 2:])
    edge = np.flatnonzero(np.pad(np.any([each != centre for each in beside], 0), 1))
    y, x = (np.array(np.divmod(edge, width))[:, None] + _SUBPIXELS[..., None]).astype(np.float32)
    hit, nearness = np.zeros(x.shape, np.uint8), np.zeros(x.shape, np.float32)
    for number in np.unique(shown.ravel()[edge]):
        if number:
            _draw_panel(number, homographies[number - 1], x, y, hit, nearness)
    around = edge + np.array([0, -1, 1, -width, width])[:, None]
    donor = (shown.ravel()[around][:, None] == hit).argmax(0)
    colours = picture[np.take_along_axis(around, donor, 0)]
    picture[edge] = (colours**0.25).mean(0) ** 4  # or a bright sky would swamp the blend
    return picture.reshape(height, width, 3)


def _draw_panel(
    number: int, homography: Array, x: Array, y: Array, shown: Array, nearness: Array
) -> None:
    """Write its number and 1 / z at the points where it is the nearest so far."""
    u, v, near = (a * x + (b * y + c) for a, b, c in homography)
    hit = (near > nearness) & (u >= 0) & (u <= near) & (v >= 0) & (v <= near)
    np.copyto(nearness, near, where=hit)
    shown[hit] = number


def _sky(camera: Camera, lighting: Lighting, points: Array) -> Array:
    rays = camera.camera_from_world[:3, :3].T @ np.linalg.inv(camera.intrinsics)
    x, y, z = rays.astype(np.float32) @ points
    edge = 0.5 / len(lighting.panorama)
    v = (0.5 + np.arctan2(y, np.hypot(x, z)) / np.pi).clip(edge, 1 - edge)
    return lighting.strength * sample(lighting.panorama, 0.5 + np.arctan2(z, x) / (2 * np.pi), v)


def _visible_panels(camera: Camera, panels: list[Panel]) -> tuple[Array, list[Array]]:
    """(H, W) numbers, from 1, of the nearest panel; and maps from pixels to (u, v, 1) / z."""
    width, height = camera.image_size
    shown, nearness = np.zeros((height, width), np.uint8), np.zeros((height, width), np.float32)
    rotation, shift = camera.camera_from_world[:3, :3], camera.camera_from_world[:3, 3]
    homographies = []
    for number, panel in enumerate(panels, 1):
        basis = np.column_stack(
            [rotation @ panel.across, rotation @ panel.up, rotation @ panel.corner + shift]
        )
        homography = np.linalg.pinv(camera.intrinsics @ basis).astype(np.float32)
        homographies.append(homography)
        corners = (panel.corners @ rotation.T + shift) @ camera.intrinsics.T
        low, high = np.zeros(2, int), np.array([width, height])
        if (corners[:, 2] > 0).all():
            pixels = (corners[:, :2] / corners[:, 2:]).clip(low, high)
            low, high = np.floor(pixels.min(0)).astype(int), np.ceil(pixels.max(0)).astype(int)
        x, y = (
            np.arange(start, end, dtype=np.float32) + 0.5
            for start, end in zip(low, high, strict=True)
        )
        box = np.s_[low[1] : high[1], low[0] : high[0]]
        _draw_panel(number, homography, x, y[:, None], shown[box], nearness[box])
    return shown, homographies


def _texture(panel: Panel, homography: Array, points: Array) -> Array:
    """(N, 3) linear colours, from the mip level that matches each pixel's footprint."""
    scaled = homography * np.array((*panel.repeats, 1), np.float32)[:, None]
    u, v, near = scaled @ points
    u, v = u / near, v / near
    steps = [
        np.hypot(scaled[0, k] - u * scaled[2, k], scaled[1, k] - v * scaled[2, k]) for k in (0, 1)
    ]
    footprint = np.maximum(*steps) / near * len(panel.tile)
    levels = np.log2(footprint.clip(1)).clip(0, _MIP_LEVELS).astype(np.uint8)
    colours, tile = np.empty((len(u), 3), np.float32), decode(panel.tile)
    for level in range(levels.max() + 1):
        chosen = np.flatnonzero(levels == level)
        colours[chosen] = sample(tile, u[chosen], v[chosen])
        tile = shrink(tile, 2)
    return colours


def _block_shares(shown: Array, blocks: tuple[int, ...], count: int) -> Array:
    """(count, h, w): how much of each pixel of the small render shows each panel."""
    rows, columns = (
        np.arange(side) * few // side for side, few in zip(shown.shape, blocks, strict=True)
    )
    cells = rows[:, None] * blocks[1] + columns + shown.astype(np.intp) * (blocks[0] * blocks[1])
    counts = np.bincount(cells.ravel(), minlength=count * blocks[0] * blocks[1]).reshape(
        count, *blocks
    )
    return (counts / counts.sum(0)).astype(np.float32)


def _enlarged(light: Array, share: Array, u: Array, v: Array) -> Array:
    """(N, 3) of the small render, from its pixels that show one panel and little else."""
    weight = (share**4 + 1e-7)[..., None] * np.ones(4, np.float32)
    rows, columns = share.shape
    u, v = u.clip(0.5 / columns, 1 - 0.5 / columns), v.clip(0.5 / rows, 1 - 0.5 / rows)
    found = sample(light * weight, u, v)
    return found[:, :3] / (found[:, 3:] + 1e-12)
