"""Colour spaces that a file names without an ICC profile, and their conversion to sRGB.

The code points are ITU-T H.273's, which HEIC, AVIF and PNG share. HDR follows ITU-R BT.2100.
"""

import struct
from dataclasses import dataclass

import cv2
import numpy as np
import pillow_heif
from PIL.ExifTags import IFD, Base, Interop
from PIL.ImageFile import ImageFile

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.srgb import linear_to_srgb, srgb_to_linear

from .exif import Tags

Chromaticities = tuple[float, ...]  # x and y of white, red, green and blue

_D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_SRGB = (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
_ADOBE_RGB = (*_D65, 0.640, 0.330, 0.210, 0.710, 0.150, 0.060)
_PRIMARIES: dict[int, Chromaticities] = {
    **dict.fromkeys((0, 1, 2, 3), _SRGB),  # BT.709, and those that say nothing
    4: (*_ILLUMINANT_C, 0.670, 0.330, 0.210, 0.710, 0.140, 0.080),
    5: (*_D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),
    **dict.fromkeys((6, 7), (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_WIDE_GAMUTS = (9, 11, 12)
_TRANSFERS: dict[int, str | float] = {
    # Video's curves describe the camera. Stills that name them are graded on sRGB screens.
    **dict.fromkeys((0, 1, 2, 3, 6, 7, 11, 12, 13, 14, 15), "sRGB"),
    4: 2.2,
    5: 2.8,
    8: 1.0,
    16: "PQ",
    17: 2.6,
    18: "HLG",
}
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408: a white shirt's level in an HDR picture
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 1000, 1.2
_KNEE = 0.6  # of reference white. Tone mapping leaves all below it, and so skin, as it is
_PEAK_PERCENTILE = 99.9  # glints may clip


@dataclass(frozen=True)
class ColourSpace:
    chromaticities: Chromaticities = _SRGB
    transfer: str | float = "sRGB"  # "sRGB", "PQ", "HLG" or a gamma

    def to_srgb(self, pixels: Array) -> Array:
        """Convert (H, W, 3) uint8 pixels. What lies outside sRGB's gamut is clipped."""
        if self.transfer == "sRGB" and np.allclose(self.chromaticities, _SRGB, atol=1e-3):
            return pixels
        levels = _linearized(np.arange(256) / 255, self.transfer).astype(np.float32)
        light: Array = cv2.LUT(pixels, levels)
        if self.transfer == "HLG":  # from the scene's light to the display's
            luminance = cv2.transform(light, _xyz_from_rgb(self.chromaticities)[1:2])[..., None]
            light *= _HLG_PEAK_NITS / _REFERENCE_WHITE_NITS * luminance ** (_HLG_SYSTEM_GAMMA - 1)
        light = cv2.transform(light, _srgb_from_rgb(self.chromaticities))
        if self.transfer in ("PQ", "HLG"):
            light = _tone_mapped(light)
        light = light.clip(0, 1)
        signal = linear_to_srgb(light)
        return np.rint(255 * signal).astype(np.uint8)


def declared_in_header(image: ImageFile) -> ColourSpace | None:
    """The colour space of an opened picture that is not yet loaded. None if a profile rules."""
    if image.format == "PNG" and (codes := _png_code_points(image)):
        return _from_code_points(*codes)  # PNG puts these before a profile
    if image.info.get("icc_profile"):
        return None
    if image.format == "PNG":
        return _from_png_gamma(image)
    # Pillow does not pass on AVIF's codes. It is the same container as HEIC.
    info = pillow_heif.open_heif(image.fp).info if image.format == "AVIF" else image.info
    if nclx := info.get("nclx_profile"):
        return _from_code_points(nclx["color_primaries"], nclx["transfer_characteristics"])
    return None


def declared_in_exif(tags: Tags) -> ColourSpace | None:
    """Adobe RGB, which cameras mark by these two tags and not by a profile."""
    index = tags.get(IFD.Interop, {}).get(Interop.InteropIndex)
    is_adobe = (tags.get(Base.ColorSpace), index) == (0xFFFF, "R03")
    return ColourSpace(_ADOBE_RGB, 563 / 256) if is_adobe else None


def of_video(primaries: int, transfer: int) -> ColourSpace | None:
    """A video's colour space, if it is HDR or has a wide gamut. Players show others as sRGB."""
    curve = _TRANSFERS.get(transfer, "sRGB")
    if curve not in ("PQ", "HLG") and primaries not in _WIDE_GAMUTS:
        return None
    return ColourSpace(_PRIMARIES[primaries if primaries in _WIDE_GAMUTS else 1], curve)


def _from_code_points(primaries: int, transfer: int) -> ColourSpace:
    if primaries not in _PRIMARIES or transfer not in _TRANSFERS:
        raise BodycastError(
            f"The photo's colour space (primaries {primaries}, transfer {transfer}) is not "
            "supported. Save it as an sRGB JPEG."
        )
    return ColourSpace(_PRIMARIES[primaries], _TRANSFERS[transfer])


def _png_code_points(image: ImageFile) -> tuple[int, int] | None:
    """The primaries and the transfer in the cICP chunk, which Pillow skips."""
    file = image.fp
    assert file is not None
    file.seek(8)  # loading seeks to the pixels by itself
    while True:
        length, name = struct.unpack(">I4s", file.read(8))
        if name == b"cICP":
            return struct.unpack("BB", file.read(2))
        if name in (b"IDAT", b"IEND"):
            return None
        file.seek(length + 4, 1)


def _from_png_gamma(image: ImageFile) -> ColourSpace | None:
    """Read the gAMA and cHRM chunks. Programs write a gamma of 2.2 to mean sRGB."""
    if "srgb" in image.info:
        return None
    gamma = 1 / (image.info.get("gamma") or 1 / 2.2)
    chromaticities = image.info.get("chromaticity", ())
    if len(chromaticities) != len(_SRGB) or not all(0 < each < 1 for each in chromaticities):
        chromaticities = _SRGB
    return ColourSpace(chromaticities, "sRGB" if abs(gamma - 2.2) < 0.05 else gamma)


def _linearized(signal: Array, transfer: str | float) -> Array:
    """Light, with white at 1. For HLG it is the scene's, with the peak at 1."""
    if transfer == "sRGB":
        return srgb_to_linear(signal)
    if transfer == "PQ":
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        return 10_000 / _REFERENCE_WHITE_NITS * ratio ** (8192 / 1305)
    if transfer == "HLG":
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    return signal ** float(transfer)


def _tone_mapped(light: Array) -> Array:
    """Roll highlights off to 1 by the extended Reinhard curve, keeping their hue."""
    brightest = np.maximum(np.maximum.reduce(cv2.split(light)), _KNEE)[..., None]
    peak = max(float(np.percentile(brightest, _PEAK_PERCENTILE)), 1.0)
    over, white = (brightest - _KNEE) / (1 - _KNEE), (peak - _KNEE) / (1 - _KNEE)
    rolled = _KNEE + (1 - _KNEE) * np.minimum(over * (1 + over / white**2) / (1 + over), 1)
    return light * (rolled / brightest)


def _xyz_from_rgb(chromaticities: Chromaticities) -> Array:
    x, y = np.reshape(chromaticities, (4, 2)).T
    colours = np.stack([x, y, 1 - x - y]) / y
    return colours[:, 1:] * np.linalg.solve(colours[:, 1:], colours[:, 0])


def _srgb_from_rgb(chromaticities: Chromaticities) -> Array:
    """The (3, 3) matrix for linear light, with Bradford's adaptation of white to white."""
    source, target = (_BRADFORD @ _xyz_from_rgb(each) for each in (chromaticities, _SRGB))
    return np.linalg.solve(target, (target.sum(1) / source.sum(1))[:, None] * source)
