"""Finding what the parsing has wrongly given to plain cloth or skin: straps, hair, a lining."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ...geometry.colours import colour_distance, likeness
from ...geometry.distance_transforms import metres_from

_EDGE_METRES = 0.015  # from the edge of what is seen
_LETTER_METRES = 0.025  # blots that are nearer are one print
_PIPING_METRES = 0.007  # half the width of a zip, which stays
_BUTTON_SQUARE_METRES = 5e-4
_SLIVER_SQUARE_METRES = 1.2e-3  # more may be a zip
_EDGE_SHARE, _BROAD_SQUARE_METRES = 0.2, 0.01  # the least of a blot; less of a broader one
_LOCK_SHARE = 0.3  # along the edge, of a dark blot that is hair or a scarf, whatever its size
_MOST_SQUARE_METRES = (0.02, 0.008)  # on cloth that has no print, and on cloth that may
_MOST_ON_SOBER_SQUARE_METRES = 0.06
_PENUMBRA_METRES, _STEEPEST = (0.004, 0.025), 0.5  # of the change within the second, in the first
_OTHER_HUE_LEVELS, _GLARE_LEVELS = 20, 90
_SHADOW_SQUARE_METRES = 0.002  # smaller ones are folds
_SUN_TOLERANCE = 1.7  # of `likeness`, between sunlit cloth and its shade
_DEEPEST_SHADE = 0.45  # of the brightness: with the veil, ink would pass for shade
_MARK_SHARE = 0.15  # of a blot: with more of another colour, it is a mark


def find_strays(
    colours: Array,
    usual: Array,
    is_seen: Array,
    flanks: Array,
    metres: float,
    may_print: bool,
    is_sober: Array,
) -> Array:
    """(H, W) blots of another colour than usual, which come in from the edge of the seen.

    A print lies within the cloth or is large. A button, a placket or a tie is at the midline,
    where the (H, W) flanks are 0. Where plain cloth is (H, W) sober, as a coat is, it has neither
    a tie nor a large print. Pixels are so many metres wide.
    """
    is_other = is_seen & (colour_distance(colours - usual) > 30 + 0.15 * colour_distance(usual))
    is_edge, is_darker = metres_from(~is_seen, metres) < _EDGE_METRES, _is_darker(colours, usual)
    reach = np.ones((2 * round(_LETTER_METRES / metres / 2) + 1,) * 2, np.uint8)
    # A dark lock that crosses white letters is no part of them.
    (dark_count, dark), (light_count, light) = (
        cv2.connectedComponents(cv2.dilate((is_other & each).view(np.uint8), reach))
        for each in (is_darker, ~is_darker)
    )
    count, blots = dark_count + light_count, np.where(is_darker, dark, dark_count + light)
    own = blots[is_other]
    areas = np.bincount(own, minlength=count) * metres**2 + 1e-9

    def shares(values: Array) -> Array:
        return np.bincount(own, values[is_other], count) * metres**2 / areas

    on_sober, at_edge = shares(is_sober) * (not may_print) > 0.5, shares(is_edge)
    is_lock = (np.arange(count) < dark_count) & (at_edge > _LOCK_SHARE)
    most = np.where(
        on_sober | is_lock, _MOST_ON_SOBER_SQUARE_METRES, _MOST_SQUARE_METRES[may_print]
    )
    is_stray = areas < most
    is_stray &= at_edge > _EDGE_SHARE * np.sqrt(_BROAD_SQUARE_METRES / areas).clip(max=1)
    is_thick = shares(metres_from(~is_other, metres) > _PIPING_METRES) > 0.1
    is_aside = shares(flanks) > 0.4
    is_blot = (is_thick | is_lock) & (areas > _BUTTON_SQUARE_METRES) & (is_aside | on_sober)
    is_sliver = (areas < _SLIVER_SQUARE_METRES) & (at_edge > np.where(is_aside, 0.5, 0.9))
    is_stray &= is_blot | is_sliver
    return _grown(is_stray[blots] & is_other)


def find_shadows(
    colours: Array, usual: Array, is_seen: Array, metres: float, is_dull: bool
) -> Array:
    """(H, W) blots that are a cloth's (3,) usual colour in deep shade or in glare.

    Light only dims a colour or adds a little white to it. It comes from the edge of what is seen,
    and fades out, where a print is sharp. On dull cloth, as plain trousers are, shade may be too.
    """
    apart = colour_distance(colours - usual)
    is_other = is_seen & (apart > 15 + 0.15 * np.linalg.norm(usual))
    count, blots = cv2.connectedComponents(is_other.view(np.uint8))

    def means(values: Array, where: Array = is_other) -> Array:
        own = blots[where]
        return np.bincount(own, values[where], count) / np.bincount(own, minlength=count).clip(1)

    def rise(reach: float) -> Array:
        window = np.ones((2 * round(reach / metres) + 1,) * 2, np.uint8)
        return cv2.dilate(np.where(is_seen, apart, 0), window) - cv2.erode(
            np.where(is_seen, apart, 999), window
        )

    is_rim = is_other & (metres_from(is_seen & ~is_other, 1) < 1.5)
    steep, whole = (means(rise(each), is_rim) for each in _PENUMBRA_METRES)
    tint, tints = (each - each.mean(-1, keepdims=True) for each in (usual, colours))
    along = (tints @ tint / (tint @ tint + 1)).clip(0, 1.5)
    is_light = means(colour_distance(tints - along[..., None] * tint)) < _OTHER_HUE_LEVELS
    is_dark = means(_is_darker(colours, usual)) > 0.8
    is_soft = steep < _STEEPEST * whole
    is_light &= np.where(is_dark, is_soft | is_dull, is_soft & (means(apart) < _GLARE_LEVELS))
    is_light &= means(metres_from(~is_seen, metres) < _EDGE_METRES) > 0
    is_light &= np.bincount(blots[is_other], minlength=count) * metres**2 > _SHADOW_SQUARE_METRES
    return _grown(is_light[blots])


def find_sun_patches(colours: Array, usual: Array, is_seen: Array, metres: float) -> Array:
    """(H, W) blots on plain cloth that are its usual colour throughout, in more or less light.

    A belt, a tie or a rip has a core of another colour, and a button is small.
    """
    is_other = is_seen & (colour_distance(colours - usual) > 8 + 0.08 * colour_distance(usual))
    count, blots = cv2.connectedComponents(is_other.view(np.uint8))
    own, veil = blots[is_other], np.ptp(usual[is_other], axis=1, keepdims=True)
    is_mark = likeness(colours[is_other] + veil, (usual[is_other] + veil).T, _SUN_TOLERANCE) < 0.5
    is_mark |= colours[is_other].max(1) < _DEEPEST_SHADE * usual[is_other].max(1)
    sizes = np.bincount(own, minlength=count)
    is_light = np.bincount(own, is_mark, count) < _MARK_SHARE * sizes
    return _grown((is_light & (sizes * metres**2 > _BUTTON_SQUARE_METRES))[blots])


def find_straps(is_unlike: Array, is_edge: Array) -> Array:
    """(H, W) blots on bare skin that reach the edge of what is seen. One within is a tattoo."""
    count, blots = cv2.connectedComponents(_grown(is_unlike).view(np.uint8))
    return (np.bincount(blots[is_unlike & is_edge], minlength=count) > 0)[blots]


def _is_darker(colours: Array, usual: Array) -> Array:
    return (colours - usual) @ np.ones(3, np.float32) < 0


def _grown(region: Array) -> Array:
    return cv2.dilate(region.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
