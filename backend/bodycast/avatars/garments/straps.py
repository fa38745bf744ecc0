"""Finding shoulder straps that are too thin for the parser, as lines on the bare chest."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.colours import colour_distance, logs_of
from ...geometry.raster import rasterize
from ..registration.stance import Stance
from ..template.forms import BUST, body_places
from .cuts import CUP_X, STRAP_TOP, Cut, Straps

_USUAL = Straps(CUP_X, 0.11, 0.003)
_HIGHEST_STRAPLESS = BUST + 0.07
_PEAK_METRES = 0.04  # the least rise of peaks
_CELL_METRES = 0.002
_REACH_METRES = 0.2  # of the chest's picture, to each side
_FEET, _TOPS = np.arange(0.05, 0.155, 0.004), np.arange(0.07, 0.16, 0.004)  # short of the armpit
_MOST_SLANT = 0.06  # metres between those
_HALF_WIDTHS = (2, 4)  # cells: the parser finds broader straps
_LEAST_METRES = 0.04  # of a strap's length, with bare skin on both sides
_LEAST_CONTRAST = 0.2  # in logarithms, along three quarters of that; two straps share it
_LEAST_COSINE = 0.5  # between the ways from the skin's colour to the strap's and the garment's


def with_straps(cut: Cut, label: Label, stances: Sequence[Stance]) -> Cut:
    """Give a strapless cut the straps that each shoulder in view has. A bag's is on one only.

    Peaks that rise high above the bust hang from straps, whether those show or not. A
    bodice with neither straps nor sleeves stays up no higher than the armpits.
    """
    if (top := cut.strapless_top) is None:
        return cut
    levels = np.arange(top, STRAP_TOP - 0.01, _CELL_METRES)
    shoulders = [
        found
        for stance in stances
        for half in _chest_halves(stance, label, levels)
        if (found := _clearest_line(*half, levels)) is not None
    ]
    faintest = min((contrast for contrast, _ in shoulders), default=0)
    if faintest * min(len(shoulders), 2) < _LEAST_CONTRAST:
        if cut.is_off_shoulder or top <= _HIGHEST_STRAPLESS:
            return cut
        is_hung = cut.plunge > _PEAK_METRES or not shoulders
        return replace(cut, straps=_USUAL) if is_hung else replace(cut, top=_HIGHEST_STRAPLESS)
    return replace(cut, straps=Straps(*np.mean([line for _, line in shoulders], 0).tolist()))


def _chest_halves(stance: Stance, label: Label, levels: Array) -> list[tuple[Array, Array, Array]]:
    """Each side of the chest or the back, from the middle outward, on the standard body.

    Each is its (levels, across, 3) log colours, where it is bare, and the garment's log colour.
    """
    scan, model, vertices = stance.scan, stance.view.model, stance.body.vertices
    if (colour := scan.colour_of(label)) is None:
        return []
    places, half = body_places(model), round(_REACH_METRES / _CELL_METRES)
    cells = (places[:, :2] - (-_REACH_METRES, levels[0])) / _CELL_METRES
    is_level = (cells[:, 1] > -20) & (cells[:, 1] < len(levels) + 20)
    faces, is_ahead = model.faces[is_level[model.faces].all(1)], places[:, 2] > 0
    ahead = vertices[is_level & is_ahead].mean(0) - vertices[is_level & ~is_ahead].mean(0)
    side = np.sign(ahead @ scan.rotation[2])
    raster = rasterize(cells, 10 + side * places[:, 2], faces, (2 * half, len(levels)))
    pixels = project(scan.to_camera(vertices), scan.intrinsics) - 0.5
    lookup = raster.interpolate(pixels, faces), np.empty(0)
    logs = logs_of(cv2.remap(scan.photo, *lookup, cv2.INTER_LINEAR))
    is_bare = raster.covered & (cv2.remap(scan.classes, *lookup, cv2.INTER_NEAREST) == Label.SKIN)
    sides = np.s_[:, half:], np.s_[:, half - 1 :: -1]
    return [(logs[each], is_bare[each], logs_of(colour)) for each in sides]


def _clearest_line(
    logs: Array, is_bare: Array, cloth: Array, levels: Array
) -> tuple[float, Straps] | None:
    """The contrast and the place of the line most like a strap; None if the skin is hidden."""
    feet, tops = (each.ravel() for each in np.meshgrid(_FEET, _TOPS))
    feet, tops = (each[np.abs(feet - tops) < _MOST_SLANT] for each in (feet, tops))
    rises = (levels - levels[0]) / (STRAP_TOP - levels[0])
    columns = ((feet[:, None] + np.outer(tops - feet, rises)) / _CELL_METRES).astype(int)
    rows, found = np.arange(len(levels)), []
    for half in _HALF_WIDTHS:
        middle = cv2.blur(logs, (half + 1, 3))
        left, right = (np.roll(middle, way * (2 * half + 1), 1) for way in (1, -1))
        is_free = np.roll(is_bare, 2 * half + 1, 1) & np.roll(is_bare, -2 * half - 1, 1)
        skin = (left + right) / 2
        ridges = colour_distance(middle - skin) - colour_distance(left - right) / 2
        ridges *= (unit(middle - skin) * unit(cloth - skin)).sum(2) > _LEAST_COSINE
        ridges = cv2.dilate(ridges.clip(0).astype(np.float32), np.ones((1, 5), np.uint8))
        counts = is_free[rows, columns].sum(1)
        ranked = np.sort(np.where(is_free, ridges, np.inf)[rows, columns], 1)
        contrasts = ranked[np.arange(len(counts)), counts // 4]
        is_long = counts * _CELL_METRES > _LEAST_METRES
        if is_long.mean() > 0.5:
            best = np.where(is_long, contrasts, 0).argmax()
            line = Straps(feet[best], tops[best], 0.75 * half * _CELL_METRES)
            found.append((float(contrasts[best]), line))
    return max(found, default=None)
