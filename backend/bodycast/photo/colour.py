"""From any of Pillow's pixel formats and colour profiles to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms
from PIL.ExifTags import Base

from .colour_spaces import ColourSpace


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The picture in a mode that resamples well: L, LA, RGB, RGBA or CMYK."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _deep_grey_to_eight_bits(image)
    if image.mode == "La" or (image.mode in ("1", "L", "LA") and image.has_transparency_data):
        mode = "LA"
    elif image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    return image if image.mode == mode else image.convert(mode)


def to_srgb(image: Image.Image, space: ColourSpace | bytes | None) -> Image.Image:
    """The RGB picture of an L, LA, RGB, RGBA or CMYK one, without its alpha.

    `space` is its colour space, or an ICC profile.
    """
    if image.mode.endswith("A"):
        image = image.convert(image.mode[:-1])
    if isinstance(space, ColourSpace):
        return Image.fromarray(space.to_srgb(np.asarray(image.convert("RGB"))))
    if space and (transform := _transform(space, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _deep_grey_to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey to eight bits. Pillow's own conversion would clip at 255."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    if image.mode.startswith("I;16"):
        (bits,) = getattr(image, "tag_v2", {}).get(Base.BitsPerSample, (16,))
        white = 2**bits - 1
    else:  # 32-bit files do not say where white is
        white = next((w for w in (1, 255, 65535) if values.max() <= 1.5 * w), values.max())
    return Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))


@lru_cache(maxsize=4)
def _transform(icc_profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Make the transform to sRGB. None for sRGB, and for a damaged or unsuitable profile."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        if ImageCms.getProfileDescription(profile).strip() == "sRGB IEC61966-2.1":
            return None
        return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
