"""Painting the parts that are not cut from cloth: shoes, hats and glasses."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import composite, typical_colour
from .canvas import Canvas
from .pictures import filled, flat, weighted
from .projection import Painting, Seen, project_shots
from .shots import Shot

_FADE_METRES = 0.012  # over which what was seen fades into the guess
_LEAST_SQUARE_METRES = 6e-4  # of an island, to judge its colour by
_LENS = np.array([22.0, 20, 22])


def paint_accessory(canvas: Canvas, shots: Sequence[Shot], colour: Array) -> Painting:
    """Paint shoes, a hat or glasses. Unseen, each island has its commonest colour, or the part's.

    Islands that are named alike but for their side count as one.
    """
    colours, slopes, confidence = with_mirror_image(canvas, shots, 0.1)
    names = [
        name.removeprefix("left_").removeprefix("right_") for name in canvas.part.island_names
    ]
    plain = flat(colour, confidence.shape)
    for kind in set(names):
        windows = [each for each, name in zip(canvas.windows, names, strict=True) if name == kind]
        samples = np.vstack([colours[each].reshape(-1, 3) for each in windows])
        areas = np.concatenate([confidence[each].ravel() for each in windows])
        own = typical_colour(samples, areas * canvas.texel_metres**2 / _LEAST_SQUARE_METRES)
        if own is None:
            own = {"sole": 0.6 * colour + 22, "lens": _LENS}.get(kind, colour)
        for window in windows:
            plain[window] = own
    guess = _faded(plain, colours, confidence, canvas)
    return Painting(composite(guess, colours, confidence), slopes)


def with_mirror_image(canvas: Canvas, shots: Sequence[Shot], leniency: float) -> Seen:
    """What is seen of a part, and in its gaps what is seen of its other side."""
    rest = shots[0].rest_vertices
    distances, mirror = cKDTree(rest).query(rest * (-1, 1, 1))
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
