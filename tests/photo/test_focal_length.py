"""EXIF's focal length, for pictures that are not the whole frame that it describes."""

import io
import math

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from bodycast.photo import read_photo
from bodycast_core.geometry.camera import intrinsics_from_focal_mm

SENSOR = (1008, 756)
FOCAL_PIXELS = intrinsics_from_focal_mm(26, *SENSOR)[0, 0]


def focal_mm(size, stated, **options):
    exif, stream = Image.Exif(), io.BytesIO()
    tags = dict(zip((Base.ExifImageWidth, Base.ExifImageHeight), stated, strict=False))
    exif[IFD.Exif] = tags | {Base.FocalLengthIn35mmFilm: 26}
    Image.new("L", size).save(stream, "JPEG", exif=exif, **options)
    return read_photo(stream).focal_mm


@pytest.mark.parametrize("size", [SENSOR, SENSOR[::-1], (640, 480), (600, 800), (504, 378)])
def test_a_turned_or_scaled_photo_keeps_its_focal_length(size):
    assert focal_mm(size, SENSOR) == 26


@pytest.mark.parametrize(
    ("size", "stated"),
    [
        ((402, 640), SENSOR),
        ((500, 500), SENSOR),
        ((663, 884), SENSOR),  # with the shape locked
        ((402, 640), (402, 640)),  # by an editor that rewrites the size
        ((1200, 300), (1200, 300)),  # a panorama
    ],
)
def test_a_crop_has_no_focal_length(size, stated):
    assert focal_mm(size, stated) is None


def test_a_crop_that_the_xmp_records_has_no_focal_length():
    assert focal_mm(SENSOR, SENSOR, xmp=b'<rdf:Description crs:HasCrop="True"/>') is None
    assert focal_mm(SENSOR, SENSOR, xmp=b'<rdf:Description crs:HasCrop="False"/>') == 26


@pytest.mark.parametrize("size", [(1008, 567), (567, 1008), (756, 756), (1008, 454)])
@pytest.mark.parametrize("tags_are_the_sensors", [True, False])
def test_wide_and_square_modes_keep_the_focal_length_in_pixels(size, tags_are_the_sensors):
    focal = focal_mm(size, SENSOR if tags_are_the_sensors else size)
    assert math.isclose(intrinsics_from_focal_mm(focal, *size)[0, 0], FOCAL_PIXELS)


def test_tags_without_a_size_describe_the_picture_itself():
    """As those of the project's renders do."""
    assert focal_mm((512, 512), ()) == 26


def test_real_phone_photos(shared):
    folder = shared / "eval" / "camera_files"
    assert read_photo(folder / "iphone_13_pro_max.HEIC").focal_mm == 26
    assert read_photo(folder / "IMG_5195.HEIC").focal_mm is None  # cropped on the phone
