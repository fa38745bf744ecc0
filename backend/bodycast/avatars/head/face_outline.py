"""Matching a head's silhouette to its photo's: the jaw, the ears, the neck and a profile."""

from typing import NamedTuple

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import UNLABELLED, Label

from ...geometry.colours import colour_distance
from ...geometry.raster import rasterize, vertex_normals
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from .face_space import mean_head

_STEPS = np.arange(-20, 21)  # pixels along a normal, outward
_COARSE = 2  # pixels to one of the silhouette's
_PARSING_PIXELS = 3.0  # how far the border of a class is from the photo's edge
_CELL_PIXELS = 6  # the outline has one match in each, however dense the mesh is
_BESIDE_HAIR = 0.6  # the weight of a neck's edge that may be hair or a collar in front of it


class Matches(NamedTuple):
    """N vertices of the silhouette."""

    vertices: Array  # (N,)
    normals: Array  # (N, 2) outward in the picture
    skin: Array  # (N,) metres along those, from the picture's middle: the skin ends there
    most: Array  # (N,) and the person there
    weights: Array  # (N,) of the guess that the head ends with its skin


def outline_matches(portrait: Portrait, points: Array) -> Matches:
    """Find where the skin and the person end, along the normals of an (H, 3) head's silhouette."""
    head, pixels = mean_head(), project(points, portrait.camera.intrinsics)
    normals = vertex_normals(points, head.faces)
    covered = rasterize(pixels / _COARSE, points[:, 2], head.faces, (SIDE // _COARSE,) * 2).covered
    grazing, outward = np.abs((normals * unit(points)).sum(1)), unit(normals[:, :2])
    columns, rows = ((pixels + 3 * outward) / _COARSE).astype(int).clip(0, len(covered) - 1).T
    is_rim = ~covered[rows, columns] & (grazing < 0.5) & (head.freedom > 0.3) & head.is_skin
    rim = np.flatnonzero(is_rim)[grazing[is_rim].argsort()]
    rim = rim[np.unique(pixels[rim] // _CELL_PIXELS @ (1, SIDE), return_index=True)[1]]
    pixels, outward = pixels[rim], outward[rim]

    lines = (pixels[:, None] + _STEPS[:, None] * outward[:, None]).astype(int).clip(0, SIDE - 1)
    classes, colours = (
        each[lines[..., 1], lines[..., 0]] for each in (portrait.classes, portrait.rgb)
    )
    is_whole = (classes != UNLABELLED).all(1) & (classes[:, 0] != Label.BACKGROUND)
    skin_end = _first(np.maximum.accumulate(classes == Label.SKIN, 1) & (classes != Label.SKIN))
    person_end = _first(classes == Label.BACKGROUND)
    is_bare = np.abs(person_end - np.nan_to_num(skin_end, posinf=1e3)) <= 2
    contrasts = colour_distance(colours[:, 2:].astype(np.float32) - colours[:, :-2]) + 10
    skin_end, person_end = (_on_edge(each, contrasts) for each in (skin_end, person_end))
    has_skin = np.isfinite(skin_end)
    on_neck = smoothstep(-0.07, -0.1, head.places[rim, 1])
    skin_end -= ~is_bare * _PARSING_PIXELS  # the parser's skin spreads into hair
    starts = ((pixels - SIDE / 2) * outward).sum(1)
    skin = PIXEL_METRES * (starts + np.where(has_skin, skin_end, 0))
    most = PIXEL_METRES * (starts + np.minimum(person_end, SIDE))
    weights = has_skin * np.where(is_bare, 1, _BESIDE_HAIR * on_neck)
    return Matches(*(each[is_whole] for each in (rim, outward, skin, most, weights)))


def _first(marks: Array) -> Array:
    """(N,) the step before each line's first mark; infinite if it has none."""
    return np.where(marks.any(1), _STEPS[marks.argmax(1)] - 0.5, np.inf)


def _on_edge(steps: Array, contrasts: Array) -> Array:
    """(N,) steps moved to the strongest change of colour near them."""
    near = np.nan_to_num(steps, posinf=0)[:, None]
    scores = contrasts**2 * np.exp(-0.5 * ((_STEPS[1:-1] - near) / _PARSING_PIXELS) ** 2)
    return np.where(np.isfinite(steps), scores @ _STEPS[1:-1] / scores.sum(1), steps)
