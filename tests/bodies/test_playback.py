"""Trimming, looping and playing in place, and the clips that are built in."""

from dataclasses import replace

import numpy as np
import pytest

from bodies.test_footing import feet_of, floating_mm_and_sliding_cm_per_second
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.motion import BodyProportions, Motion, play, read_motion, resample
from bodycast_core.motion.editing import close_loop, repeat, trim
from bodycast_core.options import Playback


def played(motion, **playback):
    body = open_body()
    figure = BodyProportions.of(body.template, body.joint_template, body.bind_rotations)
    return play(motion, figure, 30, Playback(**playback))


def largest_step(motion):
    rotations = rotvecs_to_matrices(motion.pose_rotvecs)
    steps = matrices_to_rotvecs(rotations[:-1].swapaxes(2, 3) @ rotations[1:])
    return np.linalg.norm(steps, axis=2).max()


@pytest.mark.parametrize("name", ["idle", "walk"])
def test_built_in_clips_loop_with_planted_feet_as_they_are(name):
    clip = resample(read_motion(name), 30)
    np.testing.assert_allclose(clip.pose_rotvecs[-1], clip.pose_rotvecs[0], atol=1e-5)
    assert 0 < largest_step(clip) < np.radians(14)
    feet, _ = feet_of(trim(clip, 0, 1.1), 0)
    floating, sliding = floating_mm_and_sliding_cm_per_second(feet, 30)
    assert floating < 6 and sliding < 2


def test_trimming_keeps_the_frames_between_two_times():
    walk = read_motion("walk")
    np.testing.assert_array_equal(trim(walk, 0.5, 1.5).pose_rotvecs, walk.pose_rotvecs[30:91])
    assert len(trim(walk, 4, 99)) == len(walk) - 240 and len(trim(walk, 1, 1)) == 1
    assert not played(walk, start=2).translation[0, ::2].any()


@pytest.mark.parametrize("seed", range(6))
def test_a_loop_of_any_cut_has_no_jump_and_walks_on(seed):
    start, length = np.random.default_rng(seed).uniform((0, 1), (2, 2))
    walk = read_motion("walk")
    once = played(walk, start=start, end=start + length, loop=1)
    np.testing.assert_allclose(once.pose_rotvecs[-1], once.pose_rotvecs[0], atol=1e-4)
    thrice = played(walk, start=start, end=start + length, loop=3)
    assert len(thrice) == 3 * len(once) - 2
    assert largest_step(thrice) < 2 * largest_step(played(walk))
    assert np.linalg.norm(np.diff(thrice.translation, axis=0), axis=1).max() < 0.05
    assert thrice.translation[-1, 2] == pytest.approx(3 * once.translation[-1, 2], rel=1e-3)


def test_a_loop_that_turns_a_corner_goes_round_a_square():
    poses = np.zeros((31, 55, 3))
    poses[:, 0, 1] = np.linspace(0, np.pi / 2, 31)
    square = repeat(close_loop(Motion(poses, np.outer(range(31), (0, 0, 0.03)), 30)), 4)
    np.testing.assert_allclose(square.translation[-1], 0, atol=1e-6)
    assert largest_step(square) < np.radians(3.1)


def test_in_place_keeps_the_pose_the_height_and_the_sway():
    walk = read_motion("walk")
    moving, staying = played(walk, loop=2), played(walk, loop=2, in_place=True)
    np.testing.assert_allclose(staying.pose_rotvecs, moving.pose_rotvecs, atol=1e-6)
    np.testing.assert_allclose(staying.translation[:, 1], moving.translation[:, 1], atol=1e-6)
    np.testing.assert_allclose(staying.translation[-1], staying.translation[0], atol=1e-6)
    assert np.ptp(staying.translation[:, 0]) > 0.02 and abs(staying.translation[:, 2]).max() < 0.01


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_shortest_clips_take_every_option(count):
    walk = read_motion("walk")
    short = replace(trim(walk, 0, (count - 1) / 60), fps=30.0)
    assert np.isfinite(played(short, loop=2, in_place=True).translation).all()


@pytest.mark.parametrize(
    ("playback", "message"),
    [
        ({"start": 9}, r"4\.40 s long"),
        ({"start": -1}, "start must be from 0"),
        ({"start": 2, "end": 1}, "before its start"),
        ({"end": np.nan}, "end must be from 0"),
        ({"loop": -1}, "loop must be from 0"),
        ({"loop": 10**4}, "limit is 100,000"),
    ],
)
def test_impossible_options_name_the_cause(playback, message):
    with pytest.raises(BodycastError, match=message):
        played(read_motion("walk"), **playback)
