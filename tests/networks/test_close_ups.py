"""The parser's second looks: where they are taken, and what they may change."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import bodycast
from bodycast.networks.close_ups import CLOSE_UPS, SIZE
from bodycast.networks.crops import Crop
from bodycast.networks.parsing import ParsedCrop, with_close_up
from bodycast.networks.probes import pooled
from bodycast_core.records.parsing import KINDS, Label

HEAD = CLOSE_UPS[0]
WHOLE = Crop(-20, 0, 240, 640, (192, 512), (200, 640))


def parsed(size, chances, favourite=0):
    front = np.zeros((*size[::-1], len(Label)), np.float32)
    front[..., list(chances)] = list(chances.values())
    kinds = {name: (1 + 3 * favourite) * np.eye(len(k))[favourite] for name, k in KINDS.items()}
    return ParsedCrop(front, None, None, None, kinds, np.zeros(5))


@settings(max_examples=30, derandomize=True)
@given(st.integers(0, 199), st.integers(0, 639), st.integers(24, 300))
def test_a_close_up_has_a_say_in_its_own_classes_and_kinds_alone(x, y, extent):
    crop = HEAD.crop(np.array([(-1, -1), (1, 1)]) * extent / 2 + (x, y), extent**2, (200, 640))
    whole = parsed(WHOLE.size, {Label.TOP: 0.45, Label.OUTERWEAR: 0.15, Label.SKIN: 0.4})
    close = parsed(SIZE, {Label.GLASSES: 0.9, Label.OUTERWEAR: 0.1}, favourite=1)
    both = with_close_up(whole, WHOLE, close, crop, HEAD)
    assert np.allclose(both.front.sum(2), 1, atol=1e-4)
    assert np.allclose(both.front[..., Label.TOP], 3 * both.front[..., Label.OUTERWEAR], atol=1e-4)
    column, row, _ = (WHOLE.from_photo @ (x, y, 1)).astype(int)
    assert both.front[row, column].argmax() == Label.GLASSES
    is_far = np.abs(np.arange(512) - row) > 0.8 * crop.height / 2 + 2
    assert np.array_equal(both.front[is_far], whole.front[is_far])
    assert {k for k in KINDS if both.outfit.get(k) != whole.outfit.get(k)} == {*HEAD.kinds}


def test_the_outfit_says_that_there_is_no_beard_only_if_that_is_sure():
    doubtful = parsed(SIZE, {})
    sure = replace(doubtful, kinds={name: 9 * each for name, each in doubtful.kinds.items()})
    assert "beard" not in doubtful.outfit and sure.outfit["beard"] == "none"


def test_a_part_of_a_few_pixels_gets_no_close_up():
    assert HEAD.crop(np.zeros((0, 2)), 0, (200, 640)) is None
    assert HEAD.crop(np.array([(5, 5), (12, 12)]), 49, (200, 640)) is None


def test_a_hood_is_named_only_if_that_is_sure():
    def with_hood(logit):
        whole = parsed(SIZE, {})
        return replace(whole, kinds=whole.kinds | {"collar": np.array([0, 0, logit])}).outfit

    assert "collar" not in with_hood(2.0) and with_hood(4.0)["collar"] == "hood"


def test_a_probe_reads_its_own_classes_tokens_alone():
    generator = torch.Generator().manual_seed(0)
    features, others = torch.randint(-127, 127, (2, 12, 12, 4, 384), generator=generator)
    chances = parsed(SIZE, {Label.SKIN: 1}).front
    assert not pooled("hair", features, chances).any()
    chances[:64] = np.eye(len(Label))[Label.HAIR]
    others[:4] = features[:4]
    assert np.allclose(pooled("hair", features, chances), pooled("hair", others, chances))
    assert pooled("hair", features, chances).any()


@pytest.mark.parametrize(
    ("photo", "kinds"),
    [
        ("man_buzz_cut", {"collar": "shirt", "hair": "buzzed"}),
        ("man_red_jersey", {"collar": "none", "hair": "locs"}),
        ("jacket_jeans", {"collar": "none", "shoes": "heel"}),
    ],
)
def test_the_kinds_of_real_photos_are_named(shared, photo, kinds):
    outfit = bodycast.scan(shared / "eval" / "wardrobe" / f"{photo}.jpg").outfit
    assert kinds.items() <= outfit.items()
