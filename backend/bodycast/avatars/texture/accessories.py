"""Painting the parts that are not cut from cloth: shoes, hats and glasses."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.colours import composite, typical_colour
from .canvas import Canvas, Window
from .levelling import levelled
from .pictures import filled, flat, weighted
from .projection import Painting, Seen, project_shots
from .shots import Shot

_FADE_METRES = 0.012  # over which what was seen fades into the guess
_LEAST_SQUARE_METRES = 6e-4  # of an island, to judge its colour by
_LIGHT_METRES = 0.035  # broader changes of a hat's colour are light
_GROOVES = {("beanie", "crown"): 48, ("beanie", "cuff"): 56, ("cap", "crown"): 6}  # all round
_GROOVE_METRES, _GROOVE_SHADE = 0.002, 0.16
_LENS = np.array([22.0, 20, 22])


def paint_accessory(canvas: Canvas, shots: Sequence[Shot], colour: Array) -> Painting:
    """Paint shoes, a hat or glasses. Unseen, each island has its commonest colour, or the part's.

    Islands that are named alike but for their side count as one.
    """
    colours, slopes, confidence = with_mirror_image(canvas, shots, 0.1)
    is_hat = canvas.part.label == Label.HAT
    if is_hat:
        _level_hat(canvas, colours, confidence)
    names = [
        name.removeprefix("left_").removeprefix("right_") for name in canvas.part.island_names
    ]
    plain = flat(colour, confidence.shape)
    for kind in set(names):
        windows = [each for each, name in zip(canvas.windows, names, strict=True) if name == kind]
        if (own := commonest_colour(canvas, colours, confidence, windows)) is None:
            own = {"sole": 0.6 * colour + 22, "lens": _LENS}.get(kind, colour)
        for window in windows:
            plain[window] = own
    guess = _faded(plain, colours, confidence, canvas)
    colours = composite(guess, colours, confidence)
    if is_hat:
        grooves = _grooves(canvas)
        colours -= weighted(colours, _GROOVE_SHADE * grooves * (1 - confidence))
        slopes[..., 0] += cv2.Sobel(
            grooves, -1, 1, 0, scale=_GROOVE_METRES / 8 / canvas.texel_metres
        )
    return Painting(colours, slopes)


def _level_hat(canvas: Canvas, colours: Array, confidence: Array) -> None:
    """Relight a hat's crown and brim, in place, to the crown's colour. A brim shades itself."""
    windows = dict(zip(canvas.part.island_names, canvas.windows, strict=True))
    colour = commonest_colour(canvas, colours, confidence, [windows["crown"]])
    for window in (windows[name] for name in ("crown", "brim") if name in windows):
        if colour is not None:
            cell = _LIGHT_METRES / canvas.texel_metres
            colours[window] = levelled(colours[window], confidence[window], colour, cell, 2.5)


def commonest_colour(
    canvas: Canvas,
    colours: Array,
    confidence: Array,
    windows: Sequence[Window],
    least: float = _LEAST_SQUARE_METRES,
) -> Array | None:
    """(3,) the commonest colour in some windows, if `least` square metres of them are seen."""
    samples = np.vstack([colours[each].reshape(-1, 3) for each in windows])
    areas = np.concatenate([confidence[each].ravel() for each in windows])
    return typical_colour(samples, areas * canvas.texel_metres**2 / least)


def _grooves(canvas: Canvas) -> Array:
    """(H, W) from 0 to 1: the grooves between a knitted hat's ribs, or a cap's panels."""
    part = canvas.part
    u = canvas.raster.interpolate(part.uv[:, :1], part.uv_faces)[..., 0]
    grooves = np.zeros_like(u)
    for name, window in zip(part.island_names, canvas.windows, strict=True):
        if count := _GROOVES.get((part.kind, name)):
            pitch = u[window].max() / count + 1e-9
            apart = np.abs((u[window] / pitch + 0.5) % 1 - 0.5) * pitch
            grooves[window] = smoothstep(0.005, 0, apart)
    return grooves


def with_mirror_image(canvas: Canvas, shots: Sequence[Shot], leniency: float) -> Seen:
    """What is seen of a part, and in its gaps what is seen of its other side."""
    rest = shots[0].rest_vertices
    distances, mirror = cKDTree(rest, balanced_tree=False).query(rest * (-1, 1, 1), eps=0.2)
    own = project_shots(canvas, shots, lambda shot: shot.facing + leniency)
    other = project_shots(
        canvas, shots, lambda s: s.facing + leniency - (distances > 0.01), mirror
    )
    borrowed = (1 - own.confidence) * other.confidence
    confidence = own.confidence + borrowed
    colours = composite(own.colours, other.colours, borrowed / (confidence + np.float32(1e-6)))
    return Seen(colours, weighted(own.slopes, own.confidence), confidence)


def _faded(plain: Array, colours: Array, confidence: Array, canvas: Canvas) -> Array:
    """(H, W, 3) plain colours, which near what was seen turn into that."""
    width = 2 * round(2 * _FADE_METRES / canvas.texel_metres) + 1
    nearness = smoothstep(0.02, 0.5, cv2.stackBlur(confidence, (width, width)))
    return composite(plain, filled(colours, confidence**2, 2), nearness)
