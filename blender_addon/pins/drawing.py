"""The few shapes that the overlays are made of, in a region's pixels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import gpu
import numpy as np
from bpy.types import Image
from gpu_extras.batch import batch_for_shader

from bodycast_core.arrays import Array

Colour = tuple[float, float, float, float]

_ANGLES = np.linspace(0, 2 * np.pi, 25)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SQUARE = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)


@contextmanager
def blending() -> Iterator[None]:
    before = gpu.state.blend_get()
    gpu.state.blend_set("ALPHA")
    try:
        yield
    finally:
        gpu.state.blend_set(before)


def ghost(image: Image, ends: Sequence[Array], alpha: float) -> None:
    """Draw a translucent picture, from its bottom left to its top right."""
    corners = ends[0] + _SQUARE * np.subtract(ends[1], ends[0])
    shader = gpu.shader.from_builtin("IMAGE_COLOR")
    shader.bind()
    shader.uniform_sampler("image", gpu.texture.from_image(image))
    shader.uniform_float("color", (1, 1, 1, alpha))
    content = {"pos": _in_space(corners), "texCoord": _SQUARE}
    batch_for_shader(shader, "TRI_STRIP", content).draw(shader)


def ring(centre: Array, inner: float, outer: float, colour: Colour) -> None:
    """Draw a ring, or a disc if the inner radius is 0."""
    _strip(centre + np.stack([inner * _CIRCLE, outer * _CIRCLE], 1).reshape(-1, 2), colour)


def line(start: Array, end: Array, width: float, colour: Colour) -> None:
    x, y = end - start
    aside = np.array([-y, x]) * width / (2 * max(np.hypot(x, y), 1e-6))
    _strip(np.array([start + aside, start - aside, end + aside, end - aside]), colour)


def triangles(corners: Array, colours: Array) -> None:
    """Draw opaque triangles in their order, from (3F, 2) corners and their (3F, 3) colours."""
    shader = gpu.shader.from_builtin("SMOOTH_COLOR")
    opaque = np.insert(colours, 3, 1, 1).astype(np.float32)
    batch_for_shader(shader, "TRIS", {"pos": _in_space(corners), "color": opaque}).draw(shader)


def _strip(points: Array, colour: Colour) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "TRI_STRIP", {"pos": _in_space(points)}).draw(shader)


def _in_space(points: Array) -> Array:
    return np.pad(points, ((0, 0), (0, 1))).astype(np.float32)
