"""What every garment has and no photo shows all round: seams, stitched hems, pockets, wrinkles."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import metres_from
from .canvas import Canvas

_LINE_METRES = 0.0035  # half the width of a seam's groove
_GROOVE_METRES, _GROOVE_SHADE = 0.0011, 0.16
_HEM_METRES = 0.022  # from an edge to its stitches
_WAISTBAND_METRES = 0.04
_POCKET = np.array([0.09, 0.145, 0.058, 0.062])  # its middle, across and down; half its sides
_WRINKLE_METRES, _WRINKLE_SHADE = 0.0045, 0.04
_WRINKLE_STRIDE = 3  # texels; even the finest are many times as wide
_ALONG, _ACROSS = (0.3, 0.045), (0.035, 0.12)  # a fold's size down and across the cloth


def tailored(canvas: Canvas, across: Array, drops: Array, is_unseen: Array) -> tuple[Array, Array]:
    """(H, W) factors for a garment's colours, and the (H, W, 2) slopes of its relief.

    Texels lie (H, W) metres from its midline and below its top, and are (H, W) from 0 to 1 unseen.
    """
    part, metres = canvas.part, canvas.texel_metres
    from_lines = np.abs(metres_from(canvas.is_lining, metres) - _HEM_METRES)
    if part.label in (Label.TROUSERS, Label.SKIRT):
        band = np.abs(drops - _WAISTBAND_METRES)
        from_lines = np.where(drops < _WAISTBAND_METRES, band, np.minimum(from_lines, band))
    is_limb = np.zeros(drops.shape, bool)
    for name, window in zip(part.island_names, canvas.windows, strict=True):
        is_limb[window] = "sleeve" in name or "leg" in name
        if name == "back" and part.label == Label.OUTERWEAR:
            from_lines[window] = np.minimum(from_lines[window], across[window])
        if name.endswith("leg_back"):
            from_lines[window] = np.minimum(
                from_lines[window], _from_pocket(across[window], drops[window])
            )
    grooves = smoothstep(max(_LINE_METRES, 1.2 * metres), 0, from_lines) * (0.4 + 0.6 * is_unseen)
    wrinkles = _wrinkles(is_limb, metres) * is_unseen
    heights = ((_WRINKLE_METRES * wrinkles - _GROOVE_METRES * grooves) / metres).astype(np.float32)
    along_u, along_v = (cv2.Sobel(heights, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    shades = 1 + _WRINKLE_SHADE * wrinkles - _GROOVE_SHADE * grooves
    return shades.astype(np.float32), cv2.merge([-along_u, along_v])  # rows run against v


def _from_pocket(across: Array, drops: Array) -> Array:
    """Metres from the outline of a back pocket, which comes to a point below."""
    x, y = np.abs(across - _POCKET[0]), drops - _POCKET[1]
    return np.abs(np.maximum(x - _POCKET[2], np.maximum(-y, y + 0.3 * (x - 0.03)) - _POCKET[3]))


def _wrinkles(is_limb: Array, texel_metres: float) -> Array:
    """(H, W) about 0, by about 1: cloth falls in upright folds, and gathers round a limb."""
    rng, size = np.random.default_rng(0), np.array(is_limb.shape)
    is_limb = is_limb[::_WRINKLE_STRIDE, ::_WRINKLE_STRIDE]

    def noise(metres: tuple[float, float]) -> Array:
        cells = rng.standard_normal((size * texel_metres / metres).astype(int) + 2, np.float32)
        return cv2.resize(cells, is_limb.shape[::-1], interpolation=cv2.INTER_CUBIC)

    gathers = noise(_ACROSS) * noise((0.14, 0.14)).clip(0, 1)
    coarse = np.where(
        is_limb, 0.35 * noise(_ALONG) + 0.8 * gathers, 0.8 * noise(_ALONG) + 0.2 * gathers
    )
    return cv2.resize(coarse, size[::-1].tolist())
