"""The truth about what people wear: classes, extents and attributes."""

import json

import numpy as np
import pytest

from bodycast_core.body.skeleton import JOINT
from bodycast_core.records.parsing import KINDS, LENGTHS, UNLABELLED, Label
from made_samples import sampler_with
from synth_renderer.body.anatomy import BUST, KNEE, mean_skin
from synth_renderer.clothes.attributes import garment_cover, outfit_attributes
from synth_renderer.clothes.designs import DESIGNS, design
from synth_renderer.clothes.garments import read_garment, read_tag
from synth_renderer.common.rng import Rng
from synth_renderer.rendering.labels import truth

FRONTAL = """
people.bystanders = 0
stage.occluder = 0
camera = {frontal = 0, yaw_degrees = 0, framings = "whole", pitch_degrees = 0, fill = 0.95}
"""
CLASS_OF_DESIGN = {"shirt": "top", "pencil skirt": "skirt", "gown": "dress"}
CLASS_OF_DESIGN |= {"sweater": "top", "loose dress": "dress"}
CLASS_OF_SLOT = {"coat": "outerwear", "veil": "hat", "neckwear": "scarf"}


def drawn(toml, count):
    sampler = sampler_with(FRONTAL + toml)
    for index in range(count):
        sample = sampler.draw("train", index)
        yield sample, truth(sample, sampler.base_body)


@pytest.mark.parametrize("kind", DESIGNS)
def test_each_design_has_its_class_and_kind(kind):
    garment, slot = design(kind, 1), DESIGNS[kind][0]
    name = CLASS_OF_DESIGN.get(kind, kind if slot in ("bottom", "whole") else slot)
    assert set(garment.classes) == {Label[CLASS_OF_SLOT.get(name, name).upper()]}
    attributes = outfit_attributes([garment])
    assert all(name in LENGTHS or value in KINDS[name] for name, value in attributes.items())
    assert kind in attributes.values() or not any(kind in each for each in KINDS.values())


@pytest.mark.parametrize(
    ("kinds", "collar"),
    [
        (["tee", "coat"], "none"),
        (["tee", "scarf"], "none"),
        (["shirt", "coat"], "shirt"),
        (["shirt", "parka"], "hood"),
        (["hoodie"], "hood"),
        (["hoodie", "scarf"], None),
    ],
)
def test_the_collar_is_the_one_that_shows(kinds, collar):
    assert outfit_attributes([design(each, 1) for each in kinds]).get("collar") == collar


@pytest.mark.parametrize("kind", ["skirt", "pencil skirt", "dress", "trousers"])
def test_the_shortest_skirt_is_no_pair_of_shorts(kind):
    _, count, make = DESIGNS[kind]
    hems = [make(Rng("design", kind, number)).mesh[0][:, 1].min() for number in range(count)]
    shortest = design(kind, int(np.argmax(hems)))
    assert outfit_attributes([shortest])["legwear"] == kind.split()[-1]


def test_lengths_follow_the_cut():
    gown, pencil = (outfit_attributes([design(kind, 0)]) for kind in ("gown", "pencil skirt"))
    assert gown["legwear_hem"] > 1 and 0.2 < pencil["legwear_hem"] < 0.7
    sleeves = [outfit_attributes([design("tee", each)])["top_sleeve"] for each in range(12)]
    assert min(sleeves) < 0.2 and 0.9 < max(sleeves) < 1.05


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("male_elegantsuit01", {Label.TOP, Label.OUTERWEAR, Label.TROUSERS}),
        ("male_casualsuit05", {Label.TOP, Label.OUTERWEAR, Label.TROUSERS}),
        ("male_worksuit01", {Label.TOP, Label.TROUSERS}),
        ("female_elegantsuit01", {Label.TOP, Label.SKIRT}),
        ("f_dress_03", {Label.DRESS}),
        ("jeansskirt", {Label.SKIRT}),
        ("shoes01", {Label.SHOES, Label.SOCKS}),
        ("harvey_pantsbootsv1", {Label.TROUSERS, Label.SHOES}),
    ],
)
def test_one_piece_assets_are_split_into_their_garments(assets, name, classes):
    path = next((assets / "makehuman" / "clothes" / name).glob("*.mhclo"))
    garment = read_garment(path, read_tag(path).slot)
    assert set(garment.classes) == classes
    if Label.TROUSERS in classes:
        y, cover = mean_skin().vertices[:, 1], garment_cover([garment])
        assert (cover[np.abs(y - KNEE) < 0.05] == 1 << Label.TROUSERS).mean() > 0.95
        assert not (cover[y > BUST + 0.1] & 1 << Label.TROUSERS).any()


def test_parsing_agrees_with_the_mask_and_the_hidden_extents():
    hidden_tops = 0
    for _, labels in drawn('pose.kinds = "a_pose"\nclothes.styles = "layered"', 6):
        front, back, cover = (
            labels[key] for key in ("parsing_front", "parsing_back", "body_cover")
        )
        assert np.array_equal(front > 0, labels["mask"] > 0)
        assert np.array_equal(back > 0, labels["mask"] == 1)
        assert np.array_equal(labels["roughness_front"] > 0, labels["mask"] == 1)
        coat = (front == Label.OUTERWEAR) & (labels["body_part"] > 0)
        assert (cover[coat] & 1 << Label.OUTERWEAR > 0).mean() > 0.7
        hidden_tops += (cover[coat] & (1 << Label.TOP | 1 << Label.DRESS) > 0).mean() > 0.3
        if json.loads(str(labels["outfit"]))["outerwear"] == "open":
            assert (back == Label.OUTERWEAR).sum() > (front == Label.OUTERWEAR).sum()
    assert hidden_tops >= 5


def test_a_users_texture_has_no_classes(tmp_path, write_png):
    write_png(tmp_path / "scan.png", np.full((8, 8, 3), 90, np.uint8))
    sampler = sampler_with(preset="facsimile", textures=tmp_path)
    labels = truth(sampler.draw("train", 0), sampler.base_body)
    assert set(labels["parsing_front"][labels["mask"] == 1]) == {UNLABELLED}
    assert json.loads(str(labels["outfit"])) == {}


def test_only_men_go_bare_chested():
    toml = 'pose.kinds = "a_pose"\nclothes = {bare_chested = 1, styles = "tight"}'
    people = [(labels["male"], labels["parsing_front"]) for _, labels in drawn(toml, 6)]
    assert {bool(male) for male, _ in people} == {True, False}
    for male, parsing in people:
        assert np.isin(parsing, (Label.TOP, Label.DRESS)).any() != male
        assert (parsing == Label.TROUSERS).any()


@pytest.mark.parametrize("kind", ["balancing", "sitting", "lying", "inverted"])
def test_poses_are_what_their_kinds_say(kind):
    samples = [sample for sample, _ in drawn(f'pose.kinds = "{kind}"', 3)]
    heights = np.array([sample.person.joints[:, 1] for sample in samples])
    ankles, head = (
        heights[:, [JOINT["left_ankle"], JOINT["right_ankle"]]],
        heights[:, JOINT["head"]],
    )
    assert {
        "balancing": np.ptp(ankles, axis=1).mean() > 0.15,
        "sitting": all(each.occluders[0].name == "seat" for each in samples if each.occluders)
        and heights[:, 0].max() < 0.8,
        "lying": np.abs(head - heights[:, 0]).max() < 0.25,
        "inverted": (ankles.max(1) > head + 0.5).all(),
    }[kind]


def test_heels_raise_the_ankles():
    ankles = {True: [], False: []}
    toml = 'pose.kinds = "a_pose"\npeople.male = 0\nclothes = {procedural = 1, shoes = 1}'
    for sample, _ in drawn(toml, 8):
        person = sample.person
        rise = person.joints[JOINT["left_ankle"], 1] - person.joints[JOINT["left_foot"], 1]
        ankles[person.attributes["shoes"] == "heel"].append(rise)
    assert min(ankles[True]) > max(ankles[False]) + 0.02
