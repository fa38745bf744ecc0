"""The web's and VRM's exports in three.js, three-vrm and TalkingHead, in a real browser.

The screenshots stay in pytest's temporary folder, to look at.
"""

import numpy as np
import pytest

import bodycast
import chromium
from bodycast.photo import decode
from bodycast_core.body.expressions import ARKIT_SHAPES, VISEMES
from export.test_files import validate
from gltf_player import Gltf
from made_characters import least_girth
from made_faces import HI, cues_text
from made_outfits import COLOURS

HANGING = ["skirt", "hair"]
ORDERS = {
    "web": ("three", "web.glb", [{"clip": "walk", "seconds": 0.2, "bone": "Hips"}]),
    "unity": ("three", "unity.fbx", [{"clip": "walk", "seconds": 0.2, "bone": "Hips"}]),
    "talking": ("talkinghead", "web.glb", [{"morphs": {"viseme_O": 0.8}}]),
    "vrm": (
        "vrm",
        "a.vrm",
        [
            {"measure": [*HANGING, "body"]},
            {"measure": HANGING, "shove": [0, 0, 0.15], "degrees": 90},
            {"measure": ["body"], "turns": {"leftHand": [-2.2, 0, 0]}},
            {"expressions": {"aa": 1, "blinkLeft": 1, "cheekPuff": 0.5}, "gaze": [1, 1.6, 3]},
        ],
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, character):
    folder = tmp_path_factory.mktemp("clients")
    (folder / "hi.tsv").write_text(cues_text(HI))
    speech = {"motion": "walk", "end": 1, "fps": 10, "face": folder / "hi.tsv"}
    bodycast.save_as(character, folder / "web.glb", engine="web", **speech)
    bodycast.save_as(character, folder / "a.vrm")
    return folder


@pytest.fixture(scope="module")
def answers(folder, character):
    if not chromium.is_available():
        pytest.skip("needs Chromium, and the npm packages that .ci/run installs")
    speech = {"motion": "walk", "end": 1, "fps": 10, "face": folder / "hi.tsv"}
    bodycast.save_as(character, folder / "unity.fbx", engine="unity", **speech)
    orders = [
        {
            "client": client,
            "file": file,
            "views": [v | {"name": f"{name}{n}"} for n, v in enumerate(views)],
        }
        for name, (client, file, views) in ORDERS.items()
    ]
    return dict(zip(ORDERS, chromium.run_clients(folder, orders), strict=True))


@pytest.mark.parametrize("name", ORDERS)
def test_the_screenshot_shows_the_outfit_in_its_order(folder, answers, name):
    assert [each for each in answers[name]["complaints"] if "ShininessExponent" not in each] == []
    picture = decode((folder / f"{name}0.png").read_bytes()).astype(float)
    picture /= np.linalg.norm(picture, axis=2, keepdims=True).clip(1)
    rows = []
    for part in ("top", "skirt", "shoes"):
        is_part = picture @ COLOURS[part] > 0.985 * np.linalg.norm(COLOURS[part])
        assert is_part.sum() > 60, part
        rows.append(np.median(is_part.nonzero()[0]))
    assert rows == sorted(rows)


def test_three_js_plays_the_same_walk_and_speech_from_gltf_and_fbx(folder, answers):
    (web,), (unity,) = (answers[name]["views"] for name in ("web", "unity"))
    places = Gltf(folder / "web.glb").places(0.2)
    for bone in ("Hips", "Head", "LeftHand", "RightFoot"):
        for shown in (web, unity):
            np.testing.assert_allclose(shown["bones"][bone], places[bone][:3, 3], atol=2e-3)
    assert web["morphs"]["viseme_aa"] > 0.5
    assert unity["morphs"] == pytest.approx(web["morphs"], abs=0.01)


def test_talkinghead_stands_the_avatar_with_its_arms_down_and_moves_its_mouth(answers):
    (view,) = answers["talking"]["views"]
    bones = {name: np.array(place) for name, place in view["bones"].items()}
    assert {*ARKIT_SHAPES, *VISEMES} <= set(answers["talking"]["morphNames"])
    assert view["morphs"]["viseme_O"] == pytest.approx(0.8, abs=0.05)
    for upper, lower in (("Head", "Hips"), ("LeftArm", "LeftHand"), ("RightUpLeg", "RightFoot")):
        line = bones[upper] - bones[lower]
        assert line[1] > 0.95 * np.linalg.norm(line), upper
    for side in ("Left", "Right"):
        assert (bones[f"{side}ToeBase"] - bones[f"{side}Foot"])[2] > 0.1
        assert (bones[f"{side}Eye"] - bones["Head"])[2] > 0.04
        assert (bones[f"{side}HandThumb3"] - bones[f"{side}HandPinky1"])[2] > 0.02


def test_three_vrm_finds_a_whole_humanoid_that_nobody_else_may_use(answers):
    vrm = answers["vrm"]
    assert len(vrm["humanBones"]) == 55
    assert {"happy", "sad", "aa", "ih", "ou", "ee", "oh", "blink", *ARKIT_SHAPES} <= set(
        vrm["expressions"]
    )
    assert not any(value for name, value in vrm["meta"].items() if name.startswith("allow"))
    strictest = "onlyAuthor", "personalNonProfit", "prohibited", "required"
    keys = "avatarPermission", "commercialUsage", "modification", "creditNotation"
    assert tuple(vrm["meta"][key] for key in keys) == strictest


def test_a_vrm_speaks_blinks_and_looks_at_its_target(answers):
    view = answers["vrm"]["views"][3]
    assert view["morphs"] == {"viseme_aa": 1, "eyeBlinkLeft": 1, "cheekPuff": 0.5}
    sight = np.subtract([1, 1.6, 3], view["bones"]["leftEye"])
    assert np.dot(view["eye"], sight) / np.linalg.norm(sight) > np.cos(np.radians(2))


@pytest.mark.parametrize("part", HANGING)
def test_springs_hang_as_they_were_built_and_trail_a_sudden_step(folder, answers, part):
    settled, shoved = (np.array(view["points"][part]) for view in answers["vrm"]["views"][:2])
    built = Gltf(folder / "a.vrm", part).attribute("POSITION")
    assert np.linalg.norm(settled - built, axis=1).max() < 0.02
    assert -0.2 < (shoved - settled)[:, 2].min() < -0.03
    assert abs(shoved - settled)[built[:, 1].argmax()].max() < 1e-4


def test_a_vrms_forearm_rolls_with_its_hand(answers):
    views = answers["vrm"]["views"]
    ends = [views[0]["bones"][name] for name in ("leftLowerArm", "leftHand")]
    assert least_girth([views[k]["points"]["body"] for k in (0, 2)], [ends, ends]) > 0.88


def test_a_vrm_is_valid_gltf_and_takes_the_permissions_that_are_given(folder, character):
    allowed = {"vrm_performers": "everyone", "vrm_commerce": "company", "vrm_author": 'Zoë "Z"'}
    path = bodycast.save_as(
        character, folder / "free.vrm", vrm_sharing=True, vrm_editing=True, **allowed
    )
    meta = Gltf(path).json["extensions"]["VRMC_vrm"]["meta"]
    assert (meta["authors"], meta["avatarPermission"]) == (['Zoë "Z"'], "everyone")
    assert meta["commercialUsage"] == "corporation" and meta["allowRedistribution"]
    assert meta["modification"] == "allowModificationRedistribution"
    assert validate(path) == []
