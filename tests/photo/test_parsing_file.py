"""Parsing pictures, as image editors and scripts save them."""

import io
import random

import numpy as np
import pytest
from PIL import Image

from bodycast.photo.parsing_file import encode_parsing, read_parsing, read_parsing_of
from bodycast_core.errors import BodycastError
from bodycast_core.records.parsing import UNLABELLED, Label
from fuzzing.mutations import damaged_bytes
from fuzzing.test_results import png_that_claims

CLASSES = np.array([[*Label, UNLABELLED]], np.uint8).repeat(3, 0)
SIZE = CLASSES.shape[::-1]


def saved(image, kind="PNG"):
    image.save(stream := io.BytesIO(), kind)
    return stream


def in_colours(classes):
    return Image.open(io.BytesIO(encode_parsing(classes))).convert("RGB")


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA"])
def test_colours_survive_an_image_editor(mode):
    edited = in_colours(CLASSES)
    file = saved(edited.quantize() if mode == "P" else edited.convert(mode))
    assert np.array_equal(read_parsing(file), CLASSES)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", 1, 257])  # or 16 bits' factor
def test_class_numbers_are_read_in_any_mode_and_size(mode):
    large = CLASSES.repeat(3, 0).repeat(3, 1)
    if isinstance(mode, str):
        image = Image.fromarray(large).convert(mode)
    else:
        image = Image.fromarray(large.astype(np.uint16) * mode)
    assert np.array_equal(read_parsing_of(saved(image), SIZE), CLASSES)


def test_a_layer_of_corrections_leaves_what_is_transparent():
    layer = np.full((4, 4, 4), (255, 255, 255, 0), np.uint8)
    layer[1, 1, 3] = 255
    classes = read_parsing_of(saved(Image.fromarray(layer)), (4, 4))
    assert classes[1, 1] == Label.GLASSES and (classes == UNLABELLED).sum() == 15


def test_a_jpeg_keeps_its_classes_between_the_borders():
    file = saved(in_colours(CLASSES.repeat(40, 0).repeat(40, 1)), "JPEG")
    assert np.array_equal(read_parsing_of(file, SIZE), CLASSES)


def test_a_photo_a_mask_a_program_and_a_vast_picture_are_refused(example_photo):
    for file, message in (
        (example_photo, "looks like a photo"),
        (saved(Image.new("L", (3, 4), 255)), "is empty"),
        (saved(Image.new("RGB", (3, 4)), "EPS"), "is not a JPEG"),
        (io.BytesIO(png_that_claims(11_000)), "120 megapixels"),
    ):
        with pytest.raises(BodycastError, match=message):
            read_parsing_of(file, (300, 400))


def test_damage_gives_classes_or_a_message():
    for seed in range(200):
        file = io.BytesIO(damaged_bytes(random.Random(seed), encode_parsing(CLASSES)))
        try:
            classes = read_parsing_of(file, SIZE)
        except BodycastError:
            continue
        assert np.isin(classes, CLASSES).all(), seed
