"""The shipped generator on cuts of the example photo, whose whole person is the truth."""

import io
import os
from dataclasses import replace

import numpy as np
import pytest
import torch

from bodycast import pipeline
from bodycast.completion import completer
from bodycast.completion.completer import complete
from bodycast.completion.inversion import Inversion
from bodycast.completion.networks import load_prior
from bodycast.completion.picture import read_completed, write_completed
from bodycast.networks.weights import RUN_FILE, halved, write_tensors
from bodycast.perception.inference import perceive_person
from bodycast.perception.keypoints import MIRRORED, indices
from bodycast.photo import encode_png
from bodycast_core.errors import BodycastError
from bodycast_core.options import Options
from gpus import GPUS
from made_subjects import subjects_in

LEGS = indices("left_knee", "right_knee", "left_ankle", "right_ankle")
HEAD = indices("nose", "left_eye", "right_eye")
ENCODER_ALONE = Inversion(latent_steps=0, tuning_steps=0)


@pytest.fixture(scope="module")
def subjects(example_photo):
    return subjects_in(example_photo)


@pytest.fixture(scope="module")
def detect(subjects):
    return lambda rgb, box: (
        perceive_person(rgb, box, subjects.job.networks.decoders).dense.keypoints
    )


def cut(subjects, start, end):
    """The photo, mask and keypoints between two shares of the person's height, and the top row."""
    evidence, (_, crown, _, soles) = subjects.get().evidence, subjects.scene.people.boxes[0]
    top, bottom = (max(int(crown + share * (soles - crown)), 0) for share in (start, end))
    pixels = evidence.keypoints.pixels - (0, top)
    shown = (pixels[:, 1] > 0) & (pixels[:, 1] < bottom - top)
    confidence = evidence.keypoints.confidence * shown
    keypoints = replace(evidence.keypoints, pixels=pixels * shown[:, None], confidence=confidence)
    return (subjects.scene.photo.rgb[top:bottom], evidence.mask[top:bottom], keypoints), top


@pytest.mark.parametrize(
    ("start", "end", "missing"), [(0.17, 1.1, HEAD), (-0.1, 0.6, LEGS), (0.17, 0.6, HEAD + LEGS)]
)
def test_the_missing_keypoints_are_added_near_the_true_ones(subjects, detect, start, end, missing):
    (rgb, mask, seen), top = cut(subjects, start, end)
    completion, whole = complete(rgb, mask, seen, detect), subjects.get().evidence.keypoints
    found, kept = completion.keypoints, ~completion.added
    assert completion.added[missing].all()
    misses = np.linalg.norm(whole.pixels - (0, top) - found.pixels, axis=1)[missing]
    assert misses.mean() < 0.1 * whole.extent  # unseen legs are 4 to 9% off on held-out renders
    assert not completion.added[seen.confidence > 0.3].any()
    np.testing.assert_array_equal(found.pixels[kept], seen.pixels[kept])
    np.testing.assert_array_equal(found.confidence[kept], seen.confidence[kept])


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_a_result_keeps_the_picture_and_the_added_keypoints(subjects, device):
    (rgb, _, _), _ = cut(subjects, -0.1, 0.6)
    options = Options(completion=True, device=device)
    result = pipeline.run(io.BytesIO(encode_png(rgb)), "fit", options)
    _, y, confidence = result.found_keypoints[LEGS].T
    assert (confidence > 0).all()
    assert len(rgb) < y.min() < y.max() < read_completed(result.completed_png)[1][3]


def test_a_whole_photo_is_left_alone(subjects, detect):
    assert complete(*cut(subjects, -1, 2)[0], detect) is None


def test_sides_follow_the_photo_when_the_detector_exchanges_them(subjects, detect):
    def confused(rgb, box):
        found = detect(rgb, box)
        return replace(found, pixels=found.pixels[MIRRORED], confidence=found.confidence[MIRRORED])

    photo = cut(subjects, -0.1, 0.6)[0]
    one, other = (complete(*photo, each, inversion=ENCODER_ALONE) for each in (detect, confused))
    assert one.added[LEGS].all()
    np.testing.assert_array_equal(one.keypoints.pixels, other.keypoints.pixels)


def test_the_picture_lies_on_the_photo_and_goes_on_below_it(subjects):
    (rgb, mask, seen), _ = cut(subjects, -0.1, 0.6)
    completion = complete(rgb, mask, seen, lambda *_: None, inversion=ENCODER_ALONE)
    assert not completion.added.any()
    height, width = mask.shape
    rgba, box = read_completed(completion.png((2 * width, 2 * height)))
    np.testing.assert_array_equal(rgba, completion.rgba)
    rows, columns = np.nonzero(rgba[..., 3] > 250)
    shares = (np.column_stack([columns, rows]) + 0.5) / rgba.shape[1::-1]
    x, y = ((box[:2] + shares * (box[2:] - box[:2])) / 2).astype(int).T
    inside = y < 0.95 * height
    assert np.abs(rgba[rows, columns, :3][inside] - 1.0 * rgb[y[inside], x[inside]]).mean() < 5
    assert y.max() == pytest.approx(height / 0.7 * 1.1, rel=0.15)


def test_each_stage_comes_closer_to_the_photo_and_leaves_the_prior_unchanged(
    subjects, monkeypatch
):
    real, errors = completer.invert, []

    def measured(prior, rgba, shown, guess, how):
        drawn = real(prior, rgba, shown, guess, how)
        errors.append(np.abs(drawn - rgba)[shown & (rgba[..., 3] > 0.5)].mean())
        return drawn

    monkeypatch.setattr(completer, "invert", measured)
    for how in (ENCODER_ALONE, Inversion(tuning_steps=0), Inversion(), ENCODER_ALONE):
        complete(*cut(subjects, 0.17, 0.6)[0], lambda *_: None, inversion=how)
    assert errors[3] == errors[0] > errors[1] > errors[2]


def test_other_files_are_refused(example_photo):
    with pytest.raises(BodycastError, match="train-completion"):
        load_prior(example_photo)
    for file in (
        example_photo.read_bytes(),
        write_completed(np.zeros((1, 5000, 4), np.uint8), np.arange(4.0)),
        write_completed(np.zeros((2, 2, 4), np.uint8), np.zeros(4)),
        write_completed(np.zeros((2, 2, 4), np.uint8), np.array([0, 0, 1, np.inf])),
    ):
        with pytest.raises(BodycastError, match="damaged"):
            read_completed(file)


def test_weights_are_read_again_once_they_change(tmp_path):
    tensors = halved(load_prior())
    for value in (1, 2):
        write_tensors(tmp_path / RUN_FILE, tensors | {"pose_mean": torch.full((42,), value)}, {})
        os.utime(tmp_path / RUN_FILE, (value, value))
        assert load_prior(tmp_path).pose_mean[0] == value
