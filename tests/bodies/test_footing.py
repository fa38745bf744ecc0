"""Resampling, and putting a motion on a person."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.motion import BodyProportions, Motion, place, read_motion, resample
from made_motions import made_walk


def feet_of(motion, seed, scale=1, **options):
    """The (N, K, 3) vertices of a random person's feet in metres, and their motion."""
    model = open_body().scaled(scale)
    rest = pose_body(model, BodyParams.t_pose(np.random.default_rng(seed).normal(0, 1.5, 8)))
    figure = BodyProportions.of(rest.bind_vertices, rest.bind_joints, model.bind_rotations)
    placed = place(motion, figure, **options)
    low = np.flatnonzero(rest.vertices[:, 1] < rest.joints[7, 1])[::2]
    feet = replace(
        model.with_components(0, 0).with_vertices(low),
        template=rest.bind_vertices[low],
        joint_template=rest.bind_joints,
    )
    frames = zip(placed.pose_rotvecs, placed.translation - rest.bind_joints[0], strict=True)
    none = np.zeros(0)
    vertices = [pose_body(feet, BodyParams(pose, none, none, at)).vertices for pose, at in frames]
    return np.array(vertices) / scale, placed


def floating_mm_and_sliding_cm_per_second(feet, fps):
    frames, lowest = np.arange(len(feet) - 1), feet[:-1, :, 1].argmin(1)
    steps = (feet[frames + 1, lowest] - feet[frames, lowest])[:, ::2]
    sliding = np.median(np.linalg.norm(steps, axis=1)) * fps
    return 1000 * abs(feet[..., 1].min(1)).max(), 100 * sliding


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 0.7), (2, 100)])
def test_planted_feet_neither_float_nor_slide(seed, scale):
    walk = resample(made_walk(), 30)
    free, _ = feet_of(walk, seed, scale, adapt=False)
    floating, sliding = floating_mm_and_sliding_cm_per_second(free, 30)
    assert floating > 20 and sliding > 10
    feet, placed = feet_of(walk, seed, scale)
    floating, sliding = floating_mm_and_sliding_cm_per_second(feet, 30)
    assert floating < 6 and sliding < 2
    assert not placed.translation[0, ::2].any()
    np.testing.assert_array_equal(placed.pose_rotvecs[:, 18:], walk.pose_rotvecs[:, 18:])


def test_arms_keep_the_mean_bodys_distance_from_wide_hips():
    model, poses = open_body(), np.zeros((2, 55, 3))
    poses[:, [16, 17], 2] = -1.45, 1.45
    hanging, gaps = Motion(poses, np.zeros((2, 3)), 30), {}
    hips = (abs(model.template - (0, -0.05, 0)) < (0.3, 0.1, 1)).all(1)
    for width, adapt in ((1, True), (1.4, True), (1.4, False)):
        template = np.where(hips[:, None], model.template * (width, 1, 1), model.template)
        figure = BodyProportions.of(template, model.joint_template, model.bind_rotations)
        pose = place(hanging, figure, adapt).pose_rotvecs[0]
        wrists = pose_body(model, replace(BodyParams.t_pose(), pose_rotvecs=pose)).joints[[20, 21]]
        gaps[width, adapt] = abs(wrists[:, 0]).min() - template[hips, 0].max()
    assert gaps[1.4, False] < 0 < gaps[1, True]
    assert gaps[1.4, True] == pytest.approx(gaps[1, True], abs=0.02)


def test_a_captured_walk_stays_on_the_floor(shared):
    walk = read_motion(shared / "assets/motion/full_rate/walk_02_01.bvh")
    feet, _ = feet_of(resample(walk, 30), 3)
    floating, sliding = floating_mm_and_sliding_cm_per_second(feet, 30)
    assert floating < 10 and sliding < 4


def test_a_jump_leaves_the_floor_and_a_squat_without_a_path_does_not():
    poses, time = np.zeros((45, 55, 3)), np.arange(45) / 30
    height = (0.3 - 4.9 * (time - 0.8) ** 2).clip(0)
    feet, _ = feet_of(Motion(poses, np.outer(height + 5, (0, 1, 0)), 30), 0)
    np.testing.assert_allclose(feet[..., 1].min(1), height, rtol=0.15, atol=0.012)
    poses[:, [1, 2, 7, 8], 0], poses[:, [4, 5], 0] = -0.6 * time[:, None], 1.2 * time[:, None]
    feet, squat = feet_of(Motion(poses, np.zeros((45, 3)), 30), 0)
    assert abs(feet[..., 1].min(1)).max() < 3e-3
    assert np.ptp(squat.translation[:, 1]) > 0.2


@given(st.integers(1, 12), st.floats(1, 240), st.integers(0, 999))
def test_any_motion_is_placed(count, fps, seed):
    rng, model = np.random.default_rng(seed), open_body()
    motion = Motion(
        rng.normal(0, seed / 500, (count, 55, 3)), rng.normal(0, 0.01, (count, 3)), fps
    )
    figure = BodyProportions.of(np.zeros((0, 3)), model.joint_template, model.bind_rotations)
    placed = place(motion, figure)
    assert np.isfinite(placed.pose_rotvecs).all() and abs(placed.translation).max() < 2


@given(st.floats(20, 240), st.floats(5, 120))
def test_resampling_keeps_the_speed_through_a_whole_turn(rate, wanted):
    time = np.arange(int(rate) + 1) / rate
    turns = Rotation.from_rotvec(np.outer(time, (0, 7, 0))).as_rotvec()
    motion = resample(
        Motion(np.tile(turns[:, None], (1, 55, 1)), np.outer(time, (1, 2, 3)), rate), wanted
    )
    new_time = np.arange(len(motion)) / wanted
    assert time[-1] - 1 / wanted < new_time[-1] < time[-1] + 1e-6
    expected = Rotation.from_rotvec(np.outer(new_time, (0, 7, 0)))
    assert (
        Rotation.from_rotvec(motion.pose_rotvecs[:, 9]) * expected.inv()
    ).magnitude().max() < 2e-3
    np.testing.assert_allclose(motion.translation, np.outer(new_time, (1, 2, 3)), atol=1e-5)


def test_a_slow_clip_may_not_grow_past_the_limit():
    with pytest.raises(BodycastError, match="limit is 100,000"):
        resample(Motion(np.zeros((2, 55, 3)), np.zeros((2, 3)), 1e-5), 30)


def test_smplcodec_and_json_files(tmp_path):
    pose = np.random.default_rng(0).normal(0, 0.2, (55, 3))
    parts = np.split(np.tile(pose, (3, 1, 1)).astype(np.float32), [22, 25, 40], 1)
    arrays = dict(
        zip(["bodyPose", "headPose", "leftHandPose", "rightHandPose"], parts, strict=True)
    )
    with (tmp_path / "clip.smpl").open("wb") as file:
        np.savez_compressed(file, frameRate=60.0, bodyTranslation=np.eye(3), **arrays)
    clip = read_motion(tmp_path / "clip.smpl")
    assert clip.fps == 60 and np.ptp(clip.translation, axis=0) == pytest.approx(1)
    np.testing.assert_allclose(clip.pose_rotvecs[2], pose, atol=1e-5)

    path = tmp_path / "pose.JSON"
    path.write_text(json.dumps({"pose": pose.ravel().tolist()}), "utf-8-sig")
    np.testing.assert_allclose(read_motion(path).pose_rotvecs, [pose], atol=1e-5)
    for text in (
        "[",
        "[]",
        '{"people": []}',
        '{"pose": ["a"]}',
        '{"pose": [1e30]}',
        '{"pose": 1}',
    ):
        path.write_text(text)
        with pytest.raises(BodycastError, match=r"pose\.JSON"):
            read_motion(path)
