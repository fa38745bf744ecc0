from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bodycast.fitting.anatomy import anatomy_of
from bodycast.fitting.calibration import calibrate, calibration_toml
from bodycast.fitting.config import VirtualJoints, load_config
from bodycast.fitting.contacts import arm_contacts
from bodycast.fitting.fitter import fit_body
from bodycast.fitting.priors import joint_limits
from bodycast.fitting.unknowns import POSE, POSITION, UnknownsLayout, pose_columns
from bodycast.perception.keypoints import HAND, KEYPOINT
from bodycast_core.body.hands import left_hand
from bodycast_core.body.model import pose_body
from bodycast_core.body.open_body import open_body, population
from bodycast_core.body.skeleton import HAND_JOINTS, JOINT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.measurements import measure
from bodycast_core.smplx_file import load_smplx
from made_evidence import INTRINSICS, standing_unknowns, truth_of
from smplx_stand_in import write_stand_in

BODY = open_body()
LAYOUT = UnknownsLayout.of(BODY)
CONFIG = load_config()
BARE = replace(CONFIG, silhouette=replace(CONFIG.silhouette, clothes=0, hair=0, shoes=0))


def joints_camera(fit):
    return transform(fit.camera_from_world, pose_body(fit.model, fit.params).joints)


def joint_error(fit, truth):
    found, true = joints_camera(fit)[:22], truth.placement.points_camera[:22]
    return np.linalg.norm((found - found[0]) - (true - true[0]), axis=1).mean()


def with_weights(config, **weights):
    return replace(config, weights=replace(config.weights, **weights))


@pytest.mark.parametrize("person", range(4))
def test_recovers_a_known_person_at_their_height(person):
    unknowns = standing_unknowns(BODY, heading=0.5 * person - 0.6)
    unknowns[LAYOUT.shape] = population().shapes[person]
    true = measure(BODY, unknowns[LAYOUT.shape])
    truth = truth_of(BODY, unknowns, height=true.height)
    fit = fit_body(BODY, truth.evidence, BARE)
    found = measure(fit.model, fit.params.shape)
    assert found.height == pytest.approx(true.height, abs=0.002)
    assert found.waist == pytest.approx(true.waist, abs=0.06)
    assert joint_error(fit, truth) < 0.025
    assert joints_camera(fit)[0, 2] == pytest.approx(3, abs=0.08)
    assert pose_body(fit.model, fit.params).vertices[:, 1].min() == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("pitch", [-0.25, 0.35])
def test_a_standing_person_is_upright_under_a_tilted_camera(pitch):
    unknowns = standing_unknowns(BODY, 0, pitch)
    points = truth_of(BODY, unknowns).placement.points_body
    _, up, forward = points[JOINT["neck"]] - points[JOINT["left_ankle"]]
    unknowns[POSE.start] -= np.arctan2(forward, up)  # the commonest pose leans a little
    fit = fit_body(BODY, truth_of(BODY, unknowns).evidence, BARE)
    joints = pose_body(fit.model, fit.params).joints
    column = joints[JOINT["neck"]] - joints[[JOINT["left_ankle"], JOINT["right_ankle"]]].mean(0)
    assert np.degrees(np.arccos(column[1] / np.linalg.norm(column))) < 3
    assert fit.params.pose_rotvecs[[JOINT["left_knee"], JOINT["right_knee"]], 0].max() < 0.25
    assert abs(joints[JOINT["left_foot"], 1] - joints[JOINT["right_foot"], 1]) < 0.015
    assert np.arcsin(-fit.camera_from_world[2, 1]) == pytest.approx(pitch, abs=0.08)


def test_a_sitting_person_is_not_stood_up():
    unknowns = standing_unknowns(BODY, heading=0.9)
    unknowns[pose_columns(JOINT["left_hip"], JOINT["right_hip"])[::3]] = -1.4
    unknowns[pose_columns(JOINT["left_knee"], JOINT["right_knee"])[::3]] = 1.5
    truth = truth_of(BODY, unknowns)
    fit = fit_body(BODY, truth.evidence, BARE)
    assert joint_error(fit, truth) < 0.05


@pytest.mark.parametrize("heading", [0.2, 1.4, 3.0])
def test_keypoints_alone_tell_which_way_the_person_faces(heading):
    truth = truth_of(BODY, standing_unknowns(BODY, heading))
    fit = fit_body(BODY, replace(truth.evidence, keypoints_3d=None, mask=None), CONFIG)
    assert joint_error(fit, truth) < 0.05


def test_one_wild_keypoint_is_ignored():
    truth = truth_of(BODY, standing_unknowns(BODY))
    truth.evidence.keypoints.pixels[KEYPOINT["left_knee"]] += 170, -200
    assert joint_error(fit_body(BODY, truth.evidence, BARE), truth) < 0.03


def test_the_asymmetric_field_keeps_the_body_slim_in_a_wide_coat():
    evidence = truth_of(BODY, standing_unknowns(BODY, 0), height=1.7).evidence
    columns = np.flatnonzero(evidence.mask.any(0))
    evidence.mask[220:470, columns[0] - 10 : columns[-1] + 10] = 255
    even = replace(CONFIG.silhouette, inner_kernel="l1", inner_scale=CONFIG.silhouette.outer_scale)
    symmetric = with_weights(
        replace(CONFIG, silhouette=even), field_inner=CONFIG.weights.field_outer
    )
    hips = [
        measure(BODY, fit_body(BODY, evidence, c).params.shape).hips for c in (CONFIG, symmetric)
    ]
    assert hips[0] == pytest.approx(measure(BODY, np.zeros(0)).hips, abs=0.06)
    assert hips[1] > hips[0] + 0.06


def test_an_arm_is_kept_out_of_the_torso():
    unknowns = standing_unknowns(BODY, 0)
    unknowns[pose_columns(JOINT["left_shoulder"])] = 0, 0, -1.35
    unknowns[pose_columns(JOINT["left_elbow"])] = 0, -0.2, -0.9
    evidence = replace(truth_of(BODY, unknowns).evidence, mask=None)

    def depth(config):
        fit = fit_body(BODY, evidence, config)
        posed = pose_body(fit.model, fit.params)
        points = np.vstack([posed.joints, posed.vertices])
        pairs, normals, _ = arm_contacts(anatomy_of(BODY), points, BODY.faces)
        return -(pairs.locate(points) * normals).sum(1).min(initial=0)

    assert depth(with_weights(CONFIG, collision=0)) > 0.04
    assert depth(CONFIG) < 0.02


def test_crossed_legs_pass_one_before_the_other():
    unknowns = standing_unknowns(BODY, 0)
    unknowns[pose_columns(JOINT["left_hip"], JOINT["right_hip"])[2::3]] = -0.2, 0.2
    fit = fit_body(BODY, truth_of(BODY, unknowns).evidence, BARE)
    joints, along = pose_body(fit.model, fit.params).joints, np.linspace(0, 1, 30)[:, None]
    left, right = (
        joints[JOINT[f"{side}_knee"]] * along + joints[JOINT[f"{side}_ankle"]] * (1 - along)
        for side in ("left", "right")
    )
    assert left[0, 0] < right[0, 0]
    assert np.linalg.norm(left[:, None] - right, axis=2).min() > 0.06


def test_a_knee_does_not_bend_backward():
    unknowns = standing_unknowns(BODY, np.pi / 2)
    unknowns[pose_columns(JOINT["left_knee"])[0]] = -0.9
    pose = fit_body(BODY, truth_of(BODY, unknowns).evidence, BARE).params.pose_rotvecs
    assert (pose > joint_limits()[0] - 0.1).all()
    assert (pose < joint_limits()[1] + 0.1).all()


def test_hands_jaw_and_expression_follow_their_keypoints():
    unknowns = standing_unknowns(BODY, 0.2)
    unknowns[POSITION] = 0, 0.15, 1.9
    pose = unknowns[POSE].reshape(55, 3)
    pose[HAND_JOINTS["left"]] = left_hand(np.array([0.0, 0.8, 0.8, 0.8, 0.5]))
    pose[JOINT["jaw"], 0] = 0.2
    smile = [BODY.expression_names.index(f"mouthSmile{side}") for side in ("Left", "Right")]
    unknowns[LAYOUT.expression][smile] = 0.9
    evidence = truth_of(BODY, unknowns).evidence
    fit = fit_body(BODY, evidence, BARE)
    misses = np.linalg.norm(
        project(fit.keypoints_camera, INTRINSICS) - evidence.keypoints.pixels, axis=1
    )
    assert misses[HAND["left"]].mean() < 2
    curl = -fit.params.pose_rotvecs[:, 2]
    assert curl[JOINT["left_ring2"]] > curl[JOINT["left_index2"]] + 0.5
    assert fit.params.pose_rotvecs[JOINT["jaw"], 0] > 0.08
    assert fit.params.expression[smile].min() > 0.15


def test_fits_an_smplx_body_with_correctives(tmp_path):
    model = load_smplx(write_stand_in(tmp_path / "model.npz", uvs=False), "neutral")
    truth = truth_of(model, standing_unknowns(model))
    assert joint_error(fit_body(model, truth.evidence, BARE), truth) < 0.03


def test_the_papers_solver_finds_the_same_body():
    truth, config = truth_of(BODY, standing_unknowns(BODY)), load_config("kbody")
    short = {name: replace(stage, rounds=2) for name, stage in config.stages.items()}
    assert joint_error(fit_body(BODY, truth.evidence, replace(config, stages=short)), truth) < 0.03


def test_calibration_finds_where_a_detector_puts_the_hips(tmp_path):
    habit = VirtualJoints(hip=(0.16, 0.12))
    cases = [truth_of(BODY, standing_unknowns(BODY, turn), habit).evidence for turn in (-0.3, 0.4)]
    found = calibrate(BODY, cases, CONFIG)
    assert found.after < 0.5 * found.before
    assert found.joints.hip == pytest.approx(habit.hip, abs=0.05)
    (tmp_path / "found.toml").write_text(calibration_toml(found))
    assert load_config(path=tmp_path / "found.toml").virtual_joints["mediapipe"] == found.joints


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), missing=st.floats(0, 0.8), scatter=st.floats(0, 300))
def test_any_keypoints_give_a_finite_body_before_the_camera(seed, missing, scatter):
    random, evidence = (
        np.random.default_rng(seed),
        truth_of(BODY, standing_unknowns(BODY)).evidence,
    )
    evidence.keypoints.pixels[:] += random.normal(0, scatter, (135, 2))
    evidence.keypoints.confidence[5:] = random.random(130) > missing
    fit = fit_body(BODY, replace(evidence, keypoints_3d=None), CONFIG)
    assert np.isfinite(joints_camera(fit)).all()
    assert joints_camera(fit)[0, 2] > 0
