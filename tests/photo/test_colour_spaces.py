"""Files that name their colour space without an ICC profile."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base, Interop
from PIL.PngImagePlugin import PngInfo

from bodycast.photo import read_photo
from bodycast_core.errors import BodycastError

SRGB = np.array([[197, 55, 46], [224, 172, 140], [70, 110, 190], [118, 118, 118], [255, 255, 255]])
# From linear sRGB, as ITU-R BT.2087 and the profiles of those spaces give them.
BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
DISPLAY_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
ADOBE_RGB = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]


def light_of(srgb, matrix=None):
    signal = srgb / 255
    light = np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light if matrix is None else light @ np.transpose(matrix)


def srgb_curve(light):
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq_curve(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_curve(light):
    shown = light * 203 / 1000
    scene = shown * (shown @ [0.2627, 0.6780, 0.0593])[..., None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


CODED = {
    (12, 13): srgb_curve(light_of(SRGB, DISPLAY_P3)),
    (9, 13): srgb_curve(light_of(SRGB, BT2020)),
    (9, 16): pq_curve(light_of(SRGB, BT2020)),
    (12, 16): pq_curve(light_of(SRGB, DISPLAY_P3)),
    (9, 18): hlg_curve(light_of(SRGB, BT2020)),
    (1, 8): light_of(SRGB),
    (2, 2): SRGB / 255,
}


def patches(signal, white=255):
    return np.rint(white * signal)[None].repeat(32, 0).repeat(32, 1)


def saved(signal, format, **options):
    stream = io.BytesIO()
    Image.fromarray(patches(signal).astype(np.uint8)).save(stream, format, **options)
    return stream


def png(signal, **chunks):
    info = PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    return saved(signal, "PNG", pnginfo=info)


def coded(signal, format, primaries, transfer):
    if format == "PNG":
        return png(signal, cICP=bytes([primaries, transfer, 0, 1]))
    if format == "AVIF":  # Pillow always writes sRGB's codes
        file = saved(signal, format, quality=100, subsampling="4:4:4").getvalue()
        codes = struct.pack(">HH", primaries, transfer)
        return io.BytesIO(file.replace(b"nclx\0\x01\0\x0d", b"nclx" + codes))
    pixels, stream = patches(signal, 65535).astype(np.uint16), io.BytesIO()
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
    heif = pillow_heif.from_bytes("RGB;16", pixels.shape[1::-1], pixels.tobytes())
    heif.save(stream, quality=-1, chroma=444, matrix_coefficients=9, full_range_flag=1, **codes)
    return stream


def colours(file):
    return read_photo(file).rgb[16, 16::32].astype(int)


@pytest.mark.parametrize("format", ["HEIC", "AVIF", "PNG"])
@pytest.mark.parametrize("codes", CODED)
def test_colour_codes_are_converted_to_srgb(format, codes):
    error = np.abs(colours(coded(CODED[codes], format, *codes)) - SRGB)
    step = 5 if codes[1] == 16 else 2.5  # of the file's 8 bits, in sRGB's levels
    assert error.max() <= 2 * step and error.mean() < 2


@given(st.lists(st.integers(0, 255), min_size=3, max_size=3))
def test_any_srgb_colour_comes_back_from_display_p3(colour):
    colour = np.array([colour])
    file = coded(srgb_curve(light_of(colour, DISPLAY_P3)), "PNG", 12, 13)
    np.testing.assert_allclose(light_of(colours(file)), light_of(colour), atol=0.012)


def test_hdr_highlights_keep_their_order_and_leave_darker_colours_alone():
    greys = np.array([[1.0], [1.5], [4]]).repeat(3, 1)
    light = np.vstack([light_of(SRGB[:1], BT2020), greys])
    shirt, *highlights = colours(coded(pq_curve(light), "PNG", 9, 16))
    assert np.abs(shirt - SRGB[0]).max() <= 4
    assert 225 < highlights[0][0] < highlights[1][0] - 5 < highlights[2][0] - 10


def test_a_colour_space_that_is_not_known_is_refused():
    with pytest.raises(BodycastError, match="sRGB JPEG"):
        read_photo(coded(SRGB / 255, "PNG", 1, 9))


def test_png_gamma_and_chromaticities():
    linear = png(light_of(SRGB), gAMA=struct.pack(">I", 100_000))
    assert np.abs(colours(linear) - SRGB).max() <= 2
    p3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    assert np.abs(colours(png(CODED[12, 13], cHRM=p3)) - SRGB).max() <= 2
    usual = png(SRGB / 255, gAMA=struct.pack(">I", 45455))
    np.testing.assert_array_equal(colours(usual), SRGB)


def test_a_cameras_adobe_rgb_is_converted():
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ColorSpace: 0xFFFF, IFD.Interop: {Interop.InteropIndex: "R03"}}
    file = saved(light_of(SRGB, ADOBE_RGB) ** (256 / 563), "JPEG", exif=exif, quality=100)
    assert np.abs(colours(file) - SRGB).max() <= 3


def test_a_profile_that_is_only_named_after_srgb_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    name = b"sRGB IEC61966-2.1 Linear\0"
    tag = b"text\0\0\0\0" + name
    at = profile.index(b"desc") + 4
    profile = profile[:at] + struct.pack(">II", len(profile), len(tag)) + profile[at + 8 :] + tag
    profile = struct.pack(">I", len(profile)) + profile[4:]
    assert (
        np.abs(colours(saved(SRGB[:, ::-1] / 255, "PNG", icc_profile=profile)) - SRGB).max() <= 1
    )
