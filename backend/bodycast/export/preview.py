"""Quick pictures of a result: the body over its photo, and body or scan from any side."""

import math
from dataclasses import replace

import cv2
import numpy as np

from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast.photo import decode
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.records.result import Result
from bodycast_core.records.scan import ScanMesh

_SUPERSAMPLING = 2
_BACKDROP = (232, 233, 236)
_GROUND = (206, 207, 212)
_CLAY = np.array([176, 196, 226])
# Toward the lights, in the camera's frame, and their strengths: key, fill and rim.
_LIGHTS = unit(np.array([[-0.45, -0.55, -0.7], [0.8, 0.1, -0.5], [0.5, -0.6, 0.6]]))
_LIGHT_STRENGTHS = np.array([0.8, 0.2, 0.35])


def preview(result: Result, height: int = 512) -> Array:
    """(height, W, 3) RGB: the overlay, then the side and the back.

    An avatar turns from its front to its back, with its hair solid. So does a scan, with the
    middle two views in clay.
    """
    if (avatar := result.avatar) is not None:
        dressed = replace(result, model=avatar.without_cards().shown, params=avatar.params)
        albedo = decode(avatar.albedo_png)
        views = [render_view(dressed, turn, height, texture=albedo) for turn in (0, 40, 90, 180)]
    elif result.scan is not None:
        albedo = decode(result.scan.mesh.texture_png)
        views = [
            render_view(result, degrees, height, texture=colours, of_scan=True)
            for degrees, colours in ((0, albedo), (40, None), (90, None), (180, albedo))
        ]
    else:
        views = [render_view(result, degrees, height) for degrees in (90, 180)]
    return np.hstack([render_overlay(result, height), *views])


def render_overlay(result: Result, height: int = 640, opacity: float = 0.8) -> Array:
    """(height, W, 3) RGB: the bare body over the part of the photo that is around it."""
    photo, vertices = decode(result.photo_jpeg), result.vertices_camera
    photo_size = np.array(photo.shape[1::-1])
    pixels = project(vertices, result.camera.intrinsics) * photo_size / result.camera.image_size
    margin = 0.15 * np.ptp(pixels, axis=0).max()
    low = np.clip(pixels.min(0) - margin, 0, photo_size - 1).astype(int)
    high = np.clip(pixels.max(0) + margin, low + 1, photo_size).astype(int)
    crop = photo[low[1] : high[1], low[0] : high[0]]
    size = (int(np.clip(height * crop.shape[1] / crop.shape[0], 1, 4 * height)), height)
    is_shrunk = crop.shape[0] > height
    backdrop = cv2.resize(
        crop, size, interpolation=cv2.INTER_AREA if is_shrunk else cv2.INTER_CUBIC
    )
    drawn = _draw(result.model, vertices, (pixels - low) * size / (high - low), backdrop, None)
    return cv2.addWeighted(drawn, opacity, backdrop, 1 - opacity, 0)


def render_view(
    result: Result,
    degrees: float,
    height: int = 640,
    *,
    width: int | None = None,
    texture: Array | None = None,
    span: tuple[float, float] | None = None,
    of_scan: bool = False,
) -> Array:
    """(height, W, 3) RGB: a level, orthographic view of the body, or the scan, on its ground.

    `degrees` turns from the front (0) through the person's left side (90) to the back (180).
    `texture` is an RGB atlas; without it the body is clay. `span` is the lowest and highest
    level to show, in metres, for a close-up. The width fits the body unless it is given.
    """
    turn = rotvecs_to_matrices(np.array([0, -math.radians(degrees), 0]))
    mesh = result.scan.mesh if of_scan and result.scan else result.model
    vertices = result.body.vertices if mesh is result.model else result.scan_vertices
    vertices = vertices @ (turn.T * (1, -1, -1))
    levels = -vertices[:, 1]
    room = 0.04 * max(np.ptp(axis) for axis in vertices.T)
    bottom, top = span or (min(levels.min(), 0) - room, levels.max() + room)
    scale = height / (top - bottom)
    shown = vertices[(levels >= bottom) & (levels <= top), 0]
    if width is None:
        width = round(np.clip(scale * (np.ptp(shown) + 2 * room), 0.35 * height, 3 * height))
    centre = (shown.min() + shown.max()) / 2
    pixels = (vertices[:, :2] - (centre, -top)) * scale + (width / 2, 0)
    backdrop = np.full((height, width, 3), _BACKDROP, np.uint8)
    backdrop[max(round(top * scale), 0) :] = _GROUND
    # So far away that the rasterizer's perspective correction does nothing.
    return _draw(mesh, vertices + np.array([0, 0, 100.0]), pixels, backdrop, texture)


def _draw(
    model: BodyModel | ScanMesh,
    vertices_camera: Array,
    pixels: Array,
    backdrop: Array,
    texture: Array | None,
) -> Array:
    """The lit body at (V, 2) pixels, over a copy of the backdrop."""
    size = np.array(backdrop.shape[1::-1])
    low = np.clip([axis.min() for axis in pixels.T], 0, size - 1).astype(int)
    high = np.clip([axis.max() + 1 for axis in pixels.T], low + 1, size).astype(int)
    width, height = (high - low).tolist()
    fine_size = (_SUPERSAMPLING * width, _SUPERSAMPLING * height)
    raster = rasterize(
        _SUPERSAMPLING * (pixels - low), vertices_camera[:, 2], model.faces, fine_size
    )
    normals = vertex_normals(vertices_camera.astype(np.float64), model.faces)
    light = np.maximum(normals @ _LIGHTS.T, 0) @ _LIGHT_STRENGTHS
    if texture is None:
        colours = _CLAY * (0.1 + light[:, None]) ** 0.6
        body = cv2.convertScaleAbs(raster.interpolate(colours, model.faces))
    else:
        texels = (model.uv * (1, -1) + (0, 1)) * texture.shape[1::-1] - 0.5
        lookup = raster.interpolate(texels, model.uv_faces)
        shade = raster.interpolate(np.minimum(0.66 + 0.45 * light[:, None], 1), model.faces)
        grey = cv2.cvtColor(cv2.convertScaleAbs(shade, alpha=255), cv2.COLOR_GRAY2RGB)
        body = cv2.multiply(
            cv2.remap(texture, lookup, np.empty(0), cv2.INTER_LINEAR), grey, scale=1 / 255
        )
    picture = backdrop.copy()
    window = picture[low[1] : high[1], low[0] : high[0]]
    fine = cv2.resize(window, fine_size, interpolation=cv2.INTER_NEAREST)
    cv2.copyTo(body, raster.covered.view(np.uint8), fine)
    window[:] = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
    return picture
