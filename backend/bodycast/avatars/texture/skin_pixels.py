"""Which pixels of a portrait are the head's own skin. Pictures are (SIDE, SIDE)."""

from collections.abc import Sequence

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import metres_from
from ...perception.face_mesh import BROW_LOOPS, EYE_LOOPS, LOWER_LIP, UPPER_LIP
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from .matting import marks_on_skin

_EDGE_METRES = (0.001, 0.007)  # from the class's edge, over which trust grows
_LEAST_GLASSES_SQUARE_METRES = 6e-4  # less is dark make-up
_RIM_METRES = 0.003  # how far glasses reach past their class
_WISP_METRES = (0.002, 0.024)
_PARTED_METRES = 0.002
_MOLE_SQUARE_METRES = 1.5e-5  # at most
_STRAY_CONTRAST = 0.17  # below the darkest that skin has there, as a logarithm
_STRAY_HUE, PAINT_HUE = 0.2, 0.45


def parsed_beard(portrait: Portrait, beard: Array) -> Array:
    """Bool: blots of hair that lie mostly where a beard grows, and so are no locks."""
    count, blots = cv2.connectedComponents((portrait.classes == Label.HAIR).view(np.uint8))
    inside = np.bincount(blots.ravel(), beard.ravel() - 0.5, count)
    return (inside > 0)[blots] & (blots > 0)


def skin_trust(portrait: Portrait, is_head: Array, is_beard: Array) -> Array:
    """From 0 to 1: parsed as skin or as a beard, and not as hair, glasses or a hand."""
    classes = portrait.classes
    is_skin = (classes == Label.SKIN) | (classes == Label.HAIR) & is_beard
    is_skin |= marks_on_skin(classes, PIXEL_METRES)
    is_glasses = classes == Label.GLASSES
    if is_glasses.sum() * PIXEL_METRES**2 < _LEAST_GLASSES_SQUARE_METRES:
        is_skin |= is_glasses
    else:
        is_skin &= metres_from(is_glasses, PIXEL_METRES) > _RIM_METRES
    return smoothstep(*_EDGE_METRES, metres_from(~(is_skin & is_head), PIXEL_METRES))


def clear_of_wisps(portrait: Portrait) -> Array:
    """From 0 to 1: low beside the hair, whose wisps and shadows, if fair, pass for skin."""
    return smoothstep(*_WISP_METRES, metres_from(portrait.classes == Label.HAIR, PIXEL_METRES))


def pixels_from_teeth(portrait: Portrait) -> Array:
    """The distance to the gap between the lips, if they are parted, in the photo's pixels."""
    gaps = []
    if (marks := portrait.landmarks) is not None:
        upper, lower = marks[UPPER_LIP, :2], marks[LOWER_LIP, :2]
        if np.linalg.norm(upper - lower, axis=1).max() * PIXEL_METRES > _PARTED_METRES:
            gaps.append(np.vstack([upper, lower[::-1]]))
    return _metres_from_loops(gaps) / max(1 / portrait.sharpness, PIXEL_METRES)


def metres_from_brows_and_eyes(landmarks: Array) -> Array:
    return _metres_from_loops([landmarks[each] for each in (*BROW_LOOPS, *EYE_LOOPS)])


def find_strays(
    darkness: Array, hue: Array, trust: Array, is_plain: Array, is_far: Array
) -> tuple[Array, Array, Array]:
    """Mark the locks, frames, collars and hard shadows that the parser missed; moles; and paint.

    `darkness` is beyond what skin may have, and `hue` is how far the colour is from its. What
    is far too dark strays, unless it is small, and so does anything unlike skin that comes in
    from its edge. Colours within it are face paint, and stay. Only plain skin is judged, and a
    blot must reach far from the features, or it may be a thick brow.
    """
    is_coloured = hue > PAINT_HUE
    is_dark = (darkness > _STRAY_CONTRAST) & (hue < 2 * PAINT_HUE)  # no hair or shade is so vivid
    is_unlike = ((darkness > 0) | (hue > _STRAY_HUE)) & is_plain & (trust > 0)
    count, blots = cv2.connectedComponents(is_unlike.view(np.uint8))
    areas, far, dark, coloured, on_edge = (
        np.bincount(blots[is_unlike & each], minlength=count) * PIXEL_METRES**2
        for each in (True, is_far, is_dark, is_coloured, trust < 0.5)
    )
    is_paint = (coloured > 0.6 * areas) & (dark < 0.5 * areas) & (on_edge < 0.05 * areas)
    is_stray = (on_edge > 0) & (far > 0) | (far > _MOLE_SQUARE_METRES) & (dark > 0.1 * areas)
    is_mole = (areas < _MOLE_SQUARE_METRES) & (far == areas) & (areas > 0)
    return (is_stray & ~is_paint)[blots], is_mole[blots], is_paint[blots]


def _metres_from_loops(loops: Sequence[Array]) -> Array:
    """The distance to the insides of polygons of (N, ≥ 2) pixels."""
    inside = np.zeros((SIDE, SIDE), np.uint8)
    for loop in loops:
        cv2.fillPoly(inside, [np.rint(8 * (loop[:, :2] - 0.5)).astype(np.int32)], (1,), shift=3)
    return metres_from(inside > 0, PIXEL_METRES)
