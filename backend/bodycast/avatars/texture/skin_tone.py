"""The one tone of a person's skin, without the shade and the colour of the photo's light."""

from collections.abc import Sequence

import cv2
import numpy as np

from bodycast_core.arrays import Array

from .shots import Shot

_DARKEST_SKIN = 0.6  # of its tone's red: what is darker lies in shadow
_DEFAULT_TONE = np.array([190.0, 150.0, 128.0])
_LEVELS_METRES = (-0.12, -0.45, -np.inf)  # from the eyes in the T-pose: the chin, and the chest
_LIT = 0.65  # the quantile of brightness from which skin is well lit
# In CIELAB: skin's hue, its chroma by lightness, and the shares of that by which it may differ
# along that hue and across it.
_SKIN_HUE, _SKIN_CHROMAS = np.radians(52), ((0, 20, 40, 60, 80, 100), (0, 13, 23, 26, 20, 6))
_SKIN_SPREADS = np.array([0.5, 0.18])


def skin_tone(shots: Sequence[Shot]) -> Array:
    """(3,) the person's skin, without the light's colour."""
    return without_cast(_seen_tone(shots))


def without_cast(tone: Array) -> Array:
    """Draw a (3,) colour toward those that skin of its lightness has. The lightness stays.

    Skin's hues lie in a narrow range whatever its tone. What is far outside it is the light.
    """
    lightness, *seen = cv2.cvtColor(np.array([[tone / 255]], np.float32), cv2.COLOR_RGB2Lab)[0, 0]
    along = np.array([np.cos(_SKIN_HUE), np.sin(_SKIN_HUE)])
    axes = np.array([along, (-along[1], along[0])])
    chroma = np.interp(lightness, *_SKIN_CHROMAS)
    usual, spreads = chroma * along, (chroma + 1) * _SKIN_SPREADS
    strays = axes @ (seen - usual)
    kept = spreads * np.tanh(strays / spreads) @ axes
    lab = np.array([[[lightness, *(usual + kept)]]], np.float32)
    return 255 * cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)[0, 0].astype(float)


def _seen_tone(shots: Sequence[Shot]) -> Array:
    """(3,) of the well-lit skin: the scan's albedo keeps some shade, so its mean is too dark.

    The head is the surest skin, and then the arms: legs may be in tights. Any other skin that is
    not far darker has half the say.
    """
    for lowest in _LEVELS_METRES:
        for shot in shots:
            is_above = shot.raster.covered & (shot.rest_points[..., 1] > lowest)
            if (surest := _well_lit(shot, is_above)) is not None:
                is_like = shot.rgb[..., 0] * shot.gains[0] > _DARKEST_SKIN * surest[0]
                others = _well_lit(shot, is_like)
                return surest if others is None else (surest + others) / 2
    return _DEFAULT_TONE


def _well_lit(shot: Shot, region: Array) -> Array | None:
    """(3,) the commonest colour of the brighter skin in a region."""
    red, region = shot.rgb[..., 0], region & shot.is_own
    return shot.colour(region & (red >= np.quantile(red[region], _LIT))) if region.any() else None
