"""What the server answers with, called in this process: refits, rebuilds, people, cancelling."""

import io
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from bodycast.perception import keypoints
from bodycast.server import answers
from bodycast.server.cache import Scenes
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError, CancelledError
from bodycast_core.formats import wire
from bodycast_core.records.pins import PARTS, Correction, Edits
from bodycast_core.result_file import read_result

OPTIONS = {"height": 1.83, "waist": 0.86}
PIXELS_A_METRE = 460  # at the example's person


def ask(kind, *files, progress=lambda done, step: None, **fields):
    request = wire.Request(kind, "name", **fields)
    return answers.answer(request, [io.BytesIO(file) for file in files], progress)


@pytest.fixture(scope="module")
def first(example_photo):
    return read_result(ask("fit", example_photo.read_bytes(), **OPTIONS)[0])


def refit(first, last=None, mask=None, **changes):
    text = replace(last or Correction.of(first), **changes).text()
    (file,) = ask("refit", first.photo_jpeg, mask or first.mask_png, correction=text, **OPTIONS)
    return Correction.read(file.read().decode())


def rebuilt(first, correction, kind="fit"):
    text = correction.text()
    (file,) = ask(kind, first.photo_jpeg, first.mask_png, correction=text, **OPTIONS)
    return read_result(file)


def pixel_of(result, name):
    return result.keypoints[keypoints.COCO_ORDER.index(keypoints.KEYPOINT[name])]


def moved_mm(before, after, *joints):
    rows = [JOINT[name] for name in joints] or slice(22)
    return 1000 * np.linalg.norm(after.body.joints - before.body.joints, axis=1)[rows].max()


def test_a_fit_comes_back_from_its_correction_exactly(first):
    again = rebuilt(first, Correction.of(first))
    np.testing.assert_allclose(again.vertices_camera, first.vertices_camera, atol=1e-4)
    assert again.photo_jpeg == first.photo_jpeg and again.name == "name"


def test_a_refit_without_edits_stays_put(first):
    assert moved_mm(first, rebuilt(first, refit(first))) < 20


@pytest.mark.parametrize(
    ("pin", "pixel"),
    [("left_wrist", (610, 250)), ("right_ankle", (170, 760)), ("right_elbow", (180, 280))],
)
def test_a_dragged_pin_wins_over_all_that_the_photo_says(first, pin, pixel):
    after = rebuilt(first, refit(first, edits=Edits().drag(pin, pixel)))
    assert np.linalg.norm(pixel_of(after, pin) - pixel) < 0.005 * PIXELS_A_METRE
    other = "right_wrist" if pin == "left_wrist" else "left_wrist"
    assert np.linalg.norm(pixel_of(after, other) - pixel_of(first, other)) < 0.02 * PIXELS_A_METRE
    assert after.measurements.height == pytest.approx(1.83, abs=0.005)
    assert after.measurements.waist == pytest.approx(0.86, abs=0.005)
    assert after.measurements.inseam == pytest.approx(first.measurements.inseam, abs=0.015)


def test_a_pin_that_is_switched_off_lets_the_limb_return(first):
    edits = Edits().drag("left_wrist", (560, 380))
    wrong = refit(first, edits=edits)
    after = rebuilt(first, refit(first, wrong, edits=edits.switch("left_wrist"), effort="settle"))
    miss = pixel_of(after, "left_wrist") - pixel_of(first, "left_wrist")
    assert np.linalg.norm(miss) < 0.04 * PIXELS_A_METRE


def test_swapping_every_side_turns_the_person_round(first):
    after = rebuilt(first, refit(first, edits=Edits().swap(PARTS), effort="restart"))
    assert after.camera.camera_from_world[2, 2] > 0.7 > -0.7 > first.camera.camera_from_world[2, 2]
    miss = pixel_of(after, "left_wrist") - pixel_of(first, "right_wrist")
    assert np.linalg.norm(miss) < 0.06 * PIXELS_A_METRE


def test_swapping_the_legs_crosses_them(first):
    after = rebuilt(first, refit(first, edits=Edits().swap(["legs"]), effort="restart"))
    assert pixel_of(after, "left_ankle")[0] < pixel_of(after, "right_ankle")[0]
    assert pixel_of(after, "left_shoulder")[0] > pixel_of(after, "right_shoulder")[0]


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_painted_mask_changes_the_shape_and_a_held_shape_stays(first):
    thinner = cv2.erode(np.array(Image.open(io.BytesIO(first.mask_png))), np.ones((1, 25)))
    mask = Image.fromarray(thinner).convert("RGBA")
    after = rebuilt(first, refit(first, mask=png(mask), effort="settle"))
    assert after.measurements.hips < first.measurements.hips - 0.01
    held = refit(first, mask=png(mask), effort="settle", hold_shape=True)
    np.testing.assert_array_equal(held.params.shape, first.params.shape)


def test_a_new_backend_goes_on_from_the_correction_alone(first, monkeypatch):
    edits = Edits().drag("left_wrist", (560, 380))
    warm = rebuilt(first, refit(first, edits=edits))
    monkeypatch.setattr(answers, "_scenes", Scenes())
    assert moved_mm(warm, rebuilt(first, refit(first, edits=edits))) < 20


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mask": b"not a picture"}, "mask is damaged"),
        ({"mask": png(Image.new("L", (9, 9), "white"))}, "keep its size, 720×960"),
        ({"mask": png(Image.new("L", (720, 960)))}, "mask is empty"),
        ({"found": np.zeros((135, 3))}, "3 pins at least"),
        ({"model_digest": "other"}, "another body file"),
    ],
)
def test_a_correction_that_cannot_be_used_says_why(first, changes, cause):
    with pytest.raises(BodycastError, match=cause):
        refit(first, **changes)


def test_people_are_counted_and_each_can_be_made_and_corrected(example_photo, monkeypatch):
    one, pair = Image.open(example_photo), Image.new("RGB", (900, 960))
    pair.paste(one.crop((140, 0, 590, 960)))
    pair.paste(one.crop((140, 0, 590, 960)).transpose(Image.Transpose.FLIP_LEFT_RIGHT), (450, 0))
    pixels, boxes = ask("people", png(pair))
    assert len(pixels.read()) == 4 * wire.THUMBNAIL_PIXELS**2 and len(json.load(boxes)) == 2
    results = [read_result(file) for file in ask("fit", png(pair), person="all")]
    assert {pixel_of(result, "nose")[0] > 450 for result in results} == {True, False}
    monkeypatch.setattr(answers, "_scenes", Scenes())
    monkeypatch.setitem(globals(), "OPTIONS", {})
    assert moved_mm(results[1], rebuilt(results[1], refit(results[1]))) < 40


def test_a_cancel_at_any_stage_spoils_nothing(example_photo, first, monkeypatch):
    monkeypatch.setattr(answers, "_scenes", Scenes())
    passed, photo, cheap = set(), example_photo.read_bytes(), {"detail_mm": 20.0, "atlas": 1024}

    def cancel_at_a_new_stage(done, step):
        if step not in passed:
            passed.add(step)
            raise CancelledError

    def attempt():
        try:
            return ask("avatar", photo, progress=cancel_at_a_new_stage, **cheap, **OPTIONS)
        except CancelledError:
            return None

    while (files := attempt()) is None:
        pass
    assert len(passed) >= 7 and moved_mm(first, read_result(files[0])) < 0.01
