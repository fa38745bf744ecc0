"""Refitting a saved result on a backend that never saw its photo, or saw it otherwise."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bodycast
from bodycast.server import answers
from bodycast.server.cache import Scenes
from bodycast_core.formats import wire
from bodycast_core.records.pins import Correction, Edits
from bodycast_core.result_file import read_result
from made_results import write_keypoints


@pytest.fixture(autouse=True)
def new_backend(monkeypatch):
    monkeypatch.setattr(answers, "_scenes", Scenes())


def ask(kind, *files, **fields):
    request = wire.Request(kind, "name", **fields)
    return answers.answer(request, [io.BytesIO(file) for file in files], lambda *_: None)[0]


def ask_again(kind, result, correction=None, **fields):
    text = (correction or Correction.of(result)).text()
    return ask(kind, result.photo_jpeg, result.mask_png, correction=text, **fields)


def test_a_result_of_given_keypoints_refits_though_nobody_can_be_detected(example_photo, tmp_path):
    plain = bodycast.fit(example_photo)
    Image.new("RGB", plain.camera.image_size, "grey").save(tmp_path / "blank.png")
    given = write_keypoints(tmp_path / "given.json", plain.keypoints)
    saved = bodycast.fit(tmp_path / "blank.png", keypoints=given)
    last = replace(Correction.of(saved), edits=Edits().drag("left_wrist", (560, 380)))
    moved = Correction.read(ask_again("refit", saved, last).read().decode())
    after = read_result(ask_again("fit", saved, moved))
    assert np.linalg.norm(after.keypoints[9] - (560, 380)) < 3
    assert np.linalg.norm(after.keypoints[11:] - saved.keypoints[11:], axis=1).max() < 12


def test_a_rebuild_follows_its_own_completion_setting(example_photo):
    Image.open(example_photo).crop((0, 0, 720, 600)).save(file := io.BytesIO(), "PNG")
    plain = read_result(ask("fit", file.getvalue()))
    completed = read_result(ask("fit", file.getvalue(), completion=True))
    assert completed.completed_png and plain.photo_jpeg == completed.photo_jpeg
    assert read_result(ask_again("fit", plain)).completed_png is None
    assert read_result(ask_again("fit", completed, completion=True)).completed_png
