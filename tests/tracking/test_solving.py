"""The sequence's solver, on made evidence of known motions."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.tracking import sequence
from bodycast.tracking.contacts import raised_to_floor
from bodycast.tracking.encoding import decode_poses, decode_setting
from bodycast.tracking.flips import settle_sides, swapped
from bodycast.tracking.kinematics import Poses, Skeletons
from bodycast.tracking.motion_priors import differences
from bodycast.tracking.normal_equations import NormalEquations, Residuals
from bodycast.tracking.solver import moved_poses
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.body.model import pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import SIDES
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from made_tracks import FEET, INTRINSICS, PITCH, filmed, made_motion, rig
from smplx_stand_in import write_stand_in


@pytest.fixture(scope="module")
def walk():
    return filmed(made_motion("walk", 60, heading=1.2))


@pytest.fixture(scope="module")
def walked(walk):
    return walk.tracked()


def slide(joints, truth, fps=30):
    """The mean speed of the feet's joints, where the true ones are still."""
    ours, true = (
        np.linalg.norm(np.diff(each[:, FEET], axis=0), axis=2) * fps for each in (joints, truth)
    )
    return ours[true < 0.02].mean()


def test_a_step_solves_the_least_squares_of_numerical_derivatives():
    random, count = np.random.default_rng(0), 4
    pelvis, root, rotvecs = (
        random.normal(0, 0.4, (count, *each)) for each in ((3,), (3,), (21, 3))
    )
    poses = Poses(pelvis + 3, rotvecs_to_matrices(root), rotvecs)
    frames, bones = np.array([[0, 1, 2], [1, 1, 3]]), np.array([[20, 7, 20], [4, 15, 0]])
    gradients, values = random.normal(size=(2, 5, 3, 3)), random.normal(size=(2, 5))

    def residuals(step):
        shaped = replace(rig(), shape=step[-16:])
        body = Skeletons.of(shaped, moved_poses(poses, step[:-20].reshape(count, -1)))
        return np.einsum("mrai,mai->mr", gradients, body.joints[frames, bones]).ravel()

    steps = 1e-3 * np.eye(69 * count + 20)
    matrix = np.column_stack([(residuals(each) - residuals(-each)) / 2e-3 for each in steps])
    expected = -np.linalg.solve(matrix.T @ matrix + np.eye(len(steps)), values.ravel() @ matrix)

    body = Skeletons.of(rig(), poses)
    equations = NormalEquations(body, with_shared=True)
    equations.add(
        Residuals(
            values, np.ones(1), frames, bones, body.joints[frames, bones][:, None], gradients
        )
    )
    equations.add_diagonal(np.ones((count, 69)), slice(None))
    equations.add_shared(np.eye(20), np.zeros(20), slice(None))
    own, shared = equations.solve()
    assert np.append(own, shared) == pytest.approx(expected, abs=1e-4)


def test_differences_are_exact_for_a_parabola_at_uneven_times():
    times = np.random.default_rng(0).uniform(0.02, 0.1, 9).cumsum()
    frames, factors, _ = differences(times, 2)
    assert (factors * (3 * times**2 + times)[frames]).sum(1) == pytest.approx(6)


def test_a_walk_keeps_its_path_its_floor_and_its_planted_feet(walk, walked):
    assert walk.errors(walked).mean() < 0.05
    assert slide(walked.joints_camera, walk.joints_camera) < 0.02
    assert -np.arcsin(walked.camera.camera_from_world[2, 1]) == pytest.approx(PITCH, abs=0.03)
    for frame in range(0, 60, 7):
        body = pose_body(open_body(), walked.params(frame))
        assert body.vertices[:, 1].min() == pytest.approx(0, abs=0.025)
        joints = transform(walked.camera.camera_from_world, body.joints)
        assert joints == pytest.approx(walked.joints_camera[frame], abs=1e-4)
    assert walked.heading(30) == pytest.approx(1.2, abs=0.2)


def test_windows_join_without_a_seam(walk, monkeypatch):
    monkeypatch.setattr(sequence, "_WINDOW", 36)
    monkeypatch.setattr(sequence, "_LOOK_AHEAD", 12)
    track = walk.tracked()
    misses = track.joints_camera[:, :22] - walk.joints_camera
    assert np.linalg.norm(np.diff(misses, axis=0), axis=2).mean(1).max() < 0.015
    assert slide(track.joints_camera, walk.joints_camera) < 0.02


def test_a_jump_leaves_the_floor_and_a_fast_wave_keeps_its_reach():
    motion, times = made_motion("idle", 45), np.arange(45) / 30
    motion.translation[:, 1] += (0.3 - 4.9 * (times - 0.7) ** 2).clip(0)
    motion.pose_rotvecs[:, 16, 2] += 0.8 + 0.5 * np.sin(2 * np.pi * 3 * times)
    track = (film := filmed(motion)).tracked()
    assert track.pelvis[21, 1] - track.pelvis[0, 1] == pytest.approx(0.3, abs=0.03)
    assert track.pelvis[-1, 1] == pytest.approx(track.pelvis[0, 1], abs=0.015)
    ours, true = (
        (each[:, 20] - each[:, 0]).std(0)[1] for each in (track.joints_camera, film.joints_camera)
    )
    assert ours > 0.85 * true


def test_a_sitter_who_faces_the_camera_has_both_knees_bent():
    motion = made_motion("idle", 12)
    motion.pose_rotvecs[:, 1:3], motion.pose_rotvecs[:, 4:6] = (-1.5, 0, 0), (1.5, 0, 0)
    track = filmed(motion).tracked()
    assert track.pose_rotvecs[:, 4:6, 0] == pytest.approx(1.5, abs=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_flips_and_mixed_limbs_are_settled(seed):
    random = np.random.default_rng(seed)
    right = filmed(made_motion("walk", 60, heading=0.7), seed=seed).observations
    keypoints, joints = np.zeros((60, 3), bool), np.zeros((30, 3), bool)
    keypoints[random.integers(5, 50) + np.arange(5), 2] = keypoints[random.integers(60)] = True
    joints[random.integers(14), 2] = True
    mixed = swapped(right, keypoints, joints)
    mixed = replace(
        mixed, cues=mixed.cues.flipped(np.abs(np.arange(30) - random.integers(17, 28)) < 2)
    )
    settled = settle_sides(mixed)
    # Where limbs cross, either reading is as good.
    assert np.abs(settled.samples.pixels - right.samples.pixels)[:, 2:15].mean((1, 2)).max() < 12
    assert np.abs(settled.cues.joints - right.cues.joints).mean((1, 2)).max() < 8
    assert settled.cues.axes[:, 0] == pytest.approx(right.cues.axes[:, 0])


def test_one_look_with_a_leg_on_its_twin_exchanges_no_others():
    observations = filmed(made_motion("idle", 16), stride=1).observations
    joints, samples = observations.cues.joints, observations.samples
    left, right = ([JOINTS.index(f"{side}_{n}") for n in ("knee", "ankle")] for side in SIDES)
    joints[:, left] += (130, 0)  # the legs are wide apart
    joints[8, left], samples.confidence[:] = joints[8, right] - (5, 0), 0
    assert settle_sides(observations).cues.joints == pytest.approx(joints)


def test_unsure_looks_that_mix_the_arms_are_overruled():
    film, looks = filmed(made_motion("idle", 30)), slice(5, 9)
    cues, arms = film.observations.cues, np.tile([False, True, False], (15, 1))
    mixed, shares = cues.swapped(arms), np.array([0.5, 1, 1, 0.5])[:, None, None]
    mixed.joints[looks] = shares * mixed.joints[looks] + (1 - shares) * cues.joints[looks]
    mixed.side_certainty[:] = 0.7
    cues[looks] = mixed[looks]
    assert film.errors(film.tracked())[:, 18:22].max() < 0.1


def test_the_lens_of_a_4k_video_is_estimated_in_its_own_pixels():
    film = filmed(made_motion("idle", 6))
    samples, cues = film.observations.samples, film.observations.cues
    for pixels in (
        samples.pixels,
        samples.boxes,
        samples.flow[..., :4],
        cues.joints,
        cues.cell_pixels,
    ):
        pixels *= 3
    cues.camera[:, 0], cues.camera[:, 3], cues.camera[:, 6] = (
        np.log(3 * INTRINSICS[0, 0]),
        0.1,
        1080,
    )
    track = film.tracked(focal_mm=None, size=(3840, 2160))
    assert track.camera.intrinsics == pytest.approx(np.diag([3, 3, 1]) @ INTRINSICS, rel=0.08)


def test_an_smplx_file_is_tracked_too(tmp_path):
    write_stand_in(file := tmp_path / "SMPLX_NEUTRAL.npz", uvs=False)
    film = filmed(made_motion("idle", 6))
    assert film.errors(film.tracked(body=file)).mean() < 0.15


def test_a_short_gap_is_solved_through_and_a_long_one_is_told():
    film = filmed(made_motion("idle", 50, fps=15))
    samples, hidden = film.observations.samples, np.r_[6:12, 20:44]
    kept = film.observations[np.delete(np.arange(50), hidden)]
    samples.seen[hidden], samples.confidence[hidden], samples.flow[hidden] = False, 0, 0
    film.observations = replace(kept, samples=samples)
    track = film.tracked()
    assert np.flatnonzero(~track.seen).tolist() == hidden.tolist()
    assert film.errors(track).mean(1).max() < 0.08
    (warning,) = track.warnings
    assert "1.3 to 2.9 s. Check that it is they who return" in warning


def test_only_someone_whose_feet_are_out_of_the_picture_is_raised_to_the_floor(walked):
    setting, poses = decode_setting(walked), decode_poses(walked, np.arange(2))
    sunk = Skeletons.of(rig(), replace(poses, pelvis=poses.pelvis - 0.5 * setting.up))
    assert raised_to_floor(sunk, setting, (9999, 9999)).pelvis == pytest.approx(sunk.poses.pelvis)
    raised = raised_to_floor(sunk, setting, (1000, 10)).pelvis
    assert setting.heights(raised) == pytest.approx(setting.heights(poses.pelvis), abs=0.08)


def test_under_a_moving_camera_the_clip_is_in_place_and_says_so(walk):
    track = walk.tracked(camera_moves=True)
    assert "camera moves" in track.warnings[0]
    assert not track.motion.translation[:, ::2].any()
    assert track.motion.translation[:, 1] == pytest.approx(
        made_motion("walk", 60).translation[:, 1], abs=0.04
    )
    assert walk.errors(track).mean() < 0.08


def test_a_typed_height_scales_the_person_and_not_the_clip():
    film = filmed(made_motion("idle", 6))
    short, tall = (film.tracked(height=each) for each in (1.5, 1.95))
    assert tall.joints_camera[0, 0, 2] / short.joints_camera[0, 0, 2] == pytest.approx(
        1.3, abs=0.05
    )
    assert tall.motion.translation[0, 1] == pytest.approx(short.motion.translation[0, 1], abs=0.05)


@pytest.mark.parametrize("frames", [[0], [3, 4]])
def test_someone_seen_for_a_moment_is_held(frames):
    film = filmed(made_motion("idle", 6), stride=1)
    samples, hidden = film.observations.samples, np.delete(np.arange(6), frames)
    samples.seen[hidden], samples.confidence[hidden], samples.flow[:] = False, 0, 0
    film.observations = replace(film.observations[np.array(frames)], samples=samples)
    assert film.errors(film.tracked()).mean() < 0.1
