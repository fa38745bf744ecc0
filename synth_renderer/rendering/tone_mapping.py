"""From radiance to a photo, as a camera would: metering, white balance and a tone curve."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.formats.truth import PERSON
from bodycast_core.srgb import LUMA, linear_to_srgb

from ..common.pixels import decode, to_levels
from ..sampling import Sample

_CURVE_STEPS, _CURVE_END = 4096, 9.0
_SHOULDER = 0.6  # radiance above this is squeezed toward white
_BRIGHTEST_PERSON, _BRIGHTEST_BACKGROUND = 0.9, 0.75


def auto_exposure(
    sample: Sample, foreground: Array, background: Array, labels: dict[str, Array]
) -> Array:
    """The (3,) gain of each colour, for the images that `tone_map` takes."""
    look, lighting = sample.look, sample.lighting
    gain = _metered(foreground, None if lighting.photo is not None else background, labels)
    balance = lighting.colour**-look.white_balance
    return (balance * gain * 2**look.exposure_stops).astype(np.float32)


def tone_map(sample: Sample, foreground: Array, background: Array, gain: Array) -> Array:
    """(H, W, 3) uint8 from the (H, W, 4) premultiplied foreground and (H, W, 3) background."""
    look, photo = sample.look, sample.lighting.photo
    steps = np.linspace(0, 1, _CURVE_STEPS)  # the square root of radiance, for fine shadows
    radiance = 0.18 * (_CURVE_END * steps**2 / 0.18) ** look.contrast
    squeezed = 1 - (1 - _SHOULDER) ** 2 / (radiance.clip(_SHOULDER) + 1 - 2 * _SHOULDER)
    curve = to_levels(255 * linear_to_srgb(np.minimum(radiance, squeezed)))
    uncovered, picture = 1 - foreground[..., 3].clip(0, 1), np.empty(background.shape, np.uint8)
    for k in range(3):
        behind = background[..., k] * (1 if photo is not None else gain[k])  # a photo is developed
        # Clipped before blending, or a bright sky would eat into the person's outline.
        seen = foreground[..., k] * gain[k] + uncovered * behind.clip(0, 3)
        position = np.sqrt(seen.clip(0, _CURVE_END) / np.float32(_CURVE_END)) * (_CURVE_STEPS - 1)
        picture[..., k] = curve.take(position.astype(np.intp))
    return picture


def _metered(foreground: Array, background: Array | None, labels: dict[str, Array]) -> float:
    """The gain that shows the person about as bright as their albedo, unless that burns out."""
    pixels = np.flatnonzero(labels["mask"] == PERSON)[::3]
    if not len(pixels):
        return 1.0
    radiance = foreground.reshape(-1, 4)[pixels, :3] @ LUMA + 1e-6
    albedo = decode(labels["albedo_front"].reshape(-1, 3)[pixels]) @ LUMA
    gain = 0.85 / np.mean(radiance / (albedo + 0.01))
    gain = min(gain, _BRIGHTEST_PERSON / np.percentile(radiance, 97))
    if background is not None:
        glare = gain * np.percentile(background[::8, ::8] @ LUMA, 65) / _BRIGHTEST_BACKGROUND
        gain /= np.clip(glare, 1, 2.2)
    return float(gain)
