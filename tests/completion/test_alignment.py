from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodycast.completion.completer import partial_pose
from bodycast.completion.frame import MIRRORED_POINTS, POINT, Placing, pair
from bodycast.completion.networks import load_prior
from bodycast.completion.poses import guess_pose
from bodycast.perception.keypoints import COCO_ORDER, NAMES, Keypoints, indices


@pytest.fixture(scope="module")
def poses():
    prior = load_prior()
    return prior.pose_mean.double().numpy(), prior.pose_axes.double().numpy()


def keypoints_of(pose, size):
    """What a detector gives for a photo of this size."""
    pixels, confidence = np.zeros((len(NAMES), 2)), np.zeros(len(NAMES))
    pixels[COCO_ORDER] = pose[:17]
    confidence[COCO_ORDER] = ((pose[:17] > 0) & (pose[:17] < size)).all(1)
    return Keypoints("openpose", pixels, confidence)


@given(st.floats(0.1, 4), st.floats(-5, 5), st.floats(-5, 5))
def test_a_warp_moves_pixels_as_it_moves_points(scale, x, y):
    spot = np.array([201.3, 150.9])
    rows, columns = np.indices((307, 411)) + 0.5
    image = np.exp(-((columns - spot[0]) ** 2 + (rows - spot[1]) ** 2) * (scale / 4) ** 2)
    placing = Placing(scale, np.array([48 + x, 96 + y]) - scale * spot)
    warped = placing.warp(image)
    centre = ((np.indices(warped.shape) + 0.5) * warped).sum((1, 2))[::-1] / warped.sum()
    np.testing.assert_allclose(centre, placing.to_picture(spot), atol=0.06)
    np.testing.assert_allclose(placing.to_photo(placing.to_picture(spot)), spot)


@given(st.floats(0.3, 12), st.sampled_from([(30, 192), (0, 110), (30, 110), (0, 75), (60, 192)]))
def test_any_part_of_the_mean_pose_is_put_back_in_its_place(poses, size, rows):
    pose = poses[0].reshape(-1, 2)
    seen = (rows[0] < pose[:, 1]) & (pose[:, 1] < rows[1])
    guess = guess_pose(size * pose + (300, -40), seen, *poses)
    assert guess.placing.scale == pytest.approx(1 / size)
    np.testing.assert_allclose(guess.mean, pose, atol=1e-6)
    spreads = np.linalg.norm(guess.axes, axis=(1, 2))
    assert spreads[seen].mean() < spreads[~seen].mean()
    assert not guess.from_behind


def test_the_torso_decides_the_alignment_and_the_arms_follow(poses):
    pose = poses[0].reshape(-1, 2).copy()
    pose[POINT["left_elbow"]] += (8, -6)
    pose[[POINT["left_wrist"], POINT["left_middle1"]]] += (16, -22)
    guess = guess_pose(pose, pose[:, 1] < 105, *poses)
    torso = pose[pair("shoulder") + pair("hip")]
    np.testing.assert_allclose(guess.placing.to_picture(torso), torso, atol=2)
    np.testing.assert_allclose(guess.mean[pair("wrist")], pose[pair("wrist")], atol=3)


def test_a_back_is_aligned_as_a_front(poses):
    pose = poses[0].reshape(-1, 2)
    guess = guess_pose(pose[MIRRORED_POINTS], pose[:, 1] < 110, *poses)
    assert guess.from_behind
    np.testing.assert_allclose(guess.mean, pose, atol=1e-6)


def test_partial_photos_are_told_from_their_keypoints(poses):
    pose = 5 * poses[0].reshape(-1, 2)

    def partial(pose, size):
        return partial_pose(keypoints_of(pose, size), size, load_prior())

    assert partial(pose, (480, 600))  # no ankles
    assert partial(pose - (0, 180), (480, 780))  # no head
    assert not partial(pose, (480, 960))
    assert not partial(pose, (480, 180))  # a face alone
    assert not partial(pose[:, ::-1], (600, 480))  # lying down
    whole = keypoints_of(pose, (480, 960))
    hidden = whole.confidence.copy()  # behind something
    hidden[indices("left_ankle", "right_ankle")] = 0
    assert not partial_pose(replace(whole, confidence=hidden), (480, 960), load_prior())
