import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD, Base

from bodycast.photo import read_mask, read_photo
from bodycast_core.errors import BodycastError

FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"]
COLOURS = np.array([[[200, 60, 50], [60, 170, 80]], [[50, 70, 190], [220, 210, 90]]], np.uint8)
PLAIN = COLOURS.repeat(48, 0).repeat(32, 1)


def saved(image, format="PNG", **options):
    stream = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        stream, format, **options
    )
    stream.seek(0)
    return stream


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def with_tags(pixels=PLAIN, **tags):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update({Base[name]: value for name, value in tags.items()})
    return saved(pixels, "JPEG", exif=exif)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_and_orientation_is_upright(format, orientation):
    image = Image.fromarray(PLAIN)
    image.getexif()[Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    stored = np.array(ImageOps.exif_transpose(image))
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    photo = read_photo(saved(stored, format, exif=exif.tobytes()))
    assert photo.size == (64, 96)
    assert photo.alpha is None
    assert difference(photo.rgb, PLAIN) < 4


@pytest.mark.parametrize(
    ("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("LAB", "TIFF")]
)
def test_other_colour_modes_give_the_same_colours(mode, format):
    image = Image.fromarray(PLAIN).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(read_photo(saved(image, format)).rgb, PLAIN) < 3


@pytest.mark.parametrize(
    ("dtype", "white", "format"),
    [("u1", 255, "JPEG"), ("u2", 65535, "PNG"), (">u2", 65535, "TIFF"), ("f4", 1, "TIFF")],
)
def test_grey_of_any_depth_keeps_its_levels(dtype, white, format):
    grey = PLAIN[..., 0]
    photo = read_photo(saved((grey * (white / 255)).astype(dtype), format))
    assert difference(photo.rgb, np.dstack([grey] * 3)) < 1


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_sixteen_bit_colour(suffix):
    file = cv2.imencode(suffix, PLAIN[..., ::-1].astype(np.uint16) * 257)[1]
    assert difference(read_photo(io.BytesIO(file)).rgb, PLAIN) == 0


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    assert difference(read_photo(saved(PLAIN[..., ::-1], icc_profile=swapped)).rgb, PLAIN) < 1
    assert difference(read_photo(saved(PLAIN, icc_profile=srgb[:90])).rgb, PLAIN) == 0


@pytest.mark.parametrize("format", FORMATS[1:])
def test_what_a_cut_out_hides_does_not_show(format):
    alpha = np.zeros(PLAIN.shape[:2], np.uint8)
    alpha[48:] = 255
    photo = read_photo(saved(np.dstack([PLAIN, alpha]), format))
    assert difference(photo.alpha, alpha) < 2
    assert np.ptp(photo.rgb[:40]) <= 2
    assert difference(photo.rgb[56:], PLAIN[56:]) < 4


def test_opaque_alpha_is_none_and_no_pixels_is_an_error():
    opaque = np.full(PLAIN.shape[:2], 255, np.uint8)
    assert read_photo(saved(np.dstack([PLAIN, opaque]))).alpha is None
    with pytest.raises(BodycastError, match="transparent"):
        read_photo(saved(np.dstack([PLAIN, 0 * opaque])))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_a_large_photo_is_scaled_down_and_keeps_its_own_size(format):
    image = Image.fromarray(COLOURS).resize((4034, 1001), Image.Resampling.NEAREST)
    photo = read_photo(saved(image, format))
    assert photo.size == (4034, 1001)
    assert difference(photo.rgb, COLOURS.repeat(254, 0).repeat(1024, 1)) < 1.5


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    file = bytearray(saved(PLAIN).getvalue())
    file[16:24] = struct.pack(">II", side, side)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    with pytest.raises(BodycastError, match="120 megapixels"):
        read_photo(io.BytesIO(file))


def test_focal_length():
    assert read_photo(with_tags(FocalLengthIn35mmFilm=26, FocalLength=4.2)).focal_mm == 26
    assert read_photo(with_tags(FocalLengthIn35mmFilm=0, FocalLength=4.2)).focal_mm is None
    aps_c = {"FocalLength": 50.0, "FocalPlaneXResolution": 4438.0, "FocalPlaneResolutionUnit": 2}
    whole = with_tags(
        Image.new("L", (600, 400)), ExifImageWidth=3888, ExifImageHeight=2592, **aps_c
    )
    assert read_photo(whole).focal_mm == pytest.approx(81, abs=1)
    resized = with_tags(
        Image.new("L", (1600, 1067)), ExifImageWidth=1600, ExifImageHeight=1067, **aps_c
    )
    assert read_photo(resized).focal_mm is None


@pytest.mark.parametrize("format", FORMATS[1:])
def test_of_several_pictures_the_first_is_used(format):
    file = saved(PLAIN, format, save_all=True, append_images=[Image.fromarray(PLAIN[::-1])])
    assert difference(read_photo(file).rgb, PLAIN) < 4


def test_damaged_exif_does_not_spoil_the_photo():
    photo = read_photo(saved(PLAIN, exif=b"Exif\0\0not a TIFF header"))
    assert difference(photo.rgb, PLAIN) == 0


def test_files_that_are_no_photos(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "cut.jpg").write_bytes(saved(PLAIN, "JPEG").getvalue()[:-100])
    for name, cause in [
        ("empty.jpg", "not a JPEG"),
        ("cut.jpg", "incomplete"),
        ("missing.jpg", "No such file"),
        ("", "no photo in this folder"),
    ]:
        with pytest.raises(BodycastError, match=cause):
            read_photo(tmp_path / name)


@pytest.mark.parametrize("size", [(1, 1), (2, 500), (15, 15), (20_000, 40)])
def test_a_picture_too_small_for_a_person_is_refused(size):
    with pytest.raises(BodycastError, match=f"{size[0]}×{size[1]} pixels, too small"):
        read_photo(saved(Image.new("RGB", size)))


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp4", "mp4v"), ("mov", "mp4v"), ("avi", "MJPG"), ("mkv", "MJPG"), ("ts", "mp4v")],
)
def test_a_video_is_called_a_video(suffix, codec, tmp_path):
    path = tmp_path / f"clip.{suffix}"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (64, 96))
    for _ in range(5):
        writer.write(PLAIN)
    writer.release()
    for source in (path, io.BytesIO(path.read_bytes())):
        with pytest.raises(BodycastError, match=r"^The photo is a video"):
            read_photo(source)


@pytest.mark.parametrize("format", ["GIF", "BMP", "PDF"])
def test_a_sound_file_of_another_format_is_not_called_damaged(format):
    with pytest.raises(BodycastError, match=r"^The photo is not a JPEG"):
        read_photo(saved(PLAIN, format))


@pytest.mark.parametrize(
    "tags", [{Base.DNGVersion: b"\1\4\0\0"}, {Base.NewSubfileType: 1, Base.SubIFDs: 8}]
)
def test_a_raw_files_thumbnail_is_not_taken_for_the_photo(tags):
    with pytest.raises(BodycastError, match="RAW"):
        read_photo(saved(PLAIN, "TIFF", tiffinfo=tags))


@pytest.mark.parametrize("format", FORMATS)
def test_damage_gives_a_photo_or_a_plain_error(format):
    file = saved(PLAIN, format).getvalue()

    @given(st.integers(0, min(len(file), 700) - 1), st.integers(1, 255), st.booleans())
    def check(position, flip, truncate):
        damaged = bytearray(file[: position + 1] if truncate else file)
        damaged[position] ^= flip
        try:
            photo = read_photo(io.BytesIO(damaged))
        except BodycastError:
            return
        assert photo.rgb.dtype == np.uint8
        assert photo.rgb.shape[2] == 3

    check()


def test_real_camera_files(shared):
    folder = shared / "eval" / "camera_files"
    upright = read_photo(folder / "Portrait_1.jpg").rgb
    for orientation in range(9):
        assert difference(read_photo(folder / f"Portrait_{orientation}.jpg").rgb, upright) < 4
    for name, size, focal in [
        ("arrow.heic", (3024, 4032), 28),
        ("flower.webp", (480, 360), pytest.approx(105, rel=0.02)),
        ("Canon_40D.jpg", (100, 68), None),
        ("exif.avif", (512, 512), None),
        ("icc_profile_big.jpg", (425, 250), None),
        ("RGB_10__128x128.heif", (128, 128), None),
        ("L_16__128x128.png", (128, 128), None),
        ("tiff_16bit_RGB.tiff", (100, 40), None),
        ("tiff_strip_cmyk_jpeg.tif", (100, 100), None),
    ]:
        photo = read_photo(folder / name)
        assert (photo.size, photo.focal_mm) == (size, focal)
        assert photo.rgb.std() > 10


PERSON = np.zeros((192, 128), np.uint8)
PERSON[40:150, 30:90] = 1


@pytest.mark.parametrize(
    "pixels",
    [
        PERSON,
        PERSON * 255,
        PERSON.astype(bool),
        PERSON.astype(np.uint16),
        PERSON.astype(np.uint16) * 65535,
        np.dstack([0 * PERSON, 0 * PERSON, 128 * PERSON]),
        np.dstack([0 * PERSON] * 3 + [255 * PERSON]),
    ],
)
def test_masks_as_tools_save_them(pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    mask = read_mask(tmp_path / "mask.png", read_photo(saved(PLAIN)))
    np.testing.assert_array_equal(mask > 127, PERSON[::2, ::2])


@pytest.mark.parametrize(("pixels", "cause"), [(PERSON.T, "shape"), (0 * PERSON, "empty")])
def test_wrong_masks(pixels, cause, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    with pytest.raises(BodycastError, match=cause):
        read_mask(tmp_path / "mask.png", read_photo(saved(PLAIN)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_part_of_a_large_photo_is_read_again_upright(tmp_path, orientation):
    random, tags = np.random.default_rng(orientation), Image.Exif()
    tags[0x0112], path = orientation, tmp_path / ("photo.jpg" if orientation % 3 else "photo.tiff")
    blots = Image.fromarray(random.integers(0, 255, (4, 24, 3), np.uint8))
    blots.resize((2400, 400), Image.Resampling.BICUBIC).save(path, exif=tags)
    photo, turns, scale = read_photo(path), orientation % 4, random.choice([0.4, 1])
    box = np.array([(0.125, 0.25), (0.5, 0.875)])
    part = photo.original.turned(turns).read(box, scale)
    whole = Image.fromarray(np.rot90(photo.rgb, turns))
    size = photo.size[:: -1 if turns % 2 else 1]
    assert np.abs(part.shape[1::-1] - scale * (box[1] - box[0]) * size).max() <= 1
    expected = whole.resize(part.shape[1::-1], box=tuple((box * whole.size).ravel()))
    assert np.abs(part - np.asarray(expected, int)).mean() < 2
