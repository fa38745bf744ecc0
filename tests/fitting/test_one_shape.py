"""Fits that know more than one photo shows: typed sizes, and other photos."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from bodycast.fitting.config import load_config
from bodycast.fitting.fitter import fit_body
from bodycast.fitting.multi_view import fit_face, fit_pose, fit_shared_shape
from bodycast.fitting.unknowns import POSITION, UnknownsLayout, pose_columns
from bodycast.perception.keypoints import FACE, indices
from bodycast_core.body.model import pose_body
from bodycast_core.body.open_body import open_body, population
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import project, transform
from bodycast_core.measurements import dummy_of, measure
from made_evidence import INTRINSICS, standing_unknowns, truth_of

BODY, CONFIG = open_body(), load_config()
CONFIG = replace(CONFIG, silhouette=replace(CONFIG.silhouette, clothes=0, hair=0, shoes=0))
SHAPE = population().shapes[0].astype(float)


def photographed(shape, heading, arm_lift=0.0, position=None):
    unknowns = standing_unknowns(BODY, heading)
    unknowns[UnknownsLayout.of(BODY).shape] = shape
    unknowns[pose_columns(JOINT["left_shoulder"])[2]] += arm_lift
    unknowns[POSITION] = position or unknowns[POSITION]
    return truth_of(BODY, unknowns)


def pixel_error(fit, truth):
    joints = transform(fit.camera_from_world, pose_body(fit.model, fit.params).joints)[:22]
    apart = project(joints, INTRINSICS) - project(truth.placement.points_camera[:22], INTRINSICS)
    return np.linalg.norm(apart, axis=1).mean()


@pytest.fixture(scope="module")
def tall():
    evidence = replace(photographed(SHAPE, 0).evidence, sizes={"height": 2.1})
    return fit_body(BODY, evidence, CONFIG)


@pytest.mark.parametrize("names", [("height", "chest", "waist", "hips", "inseam"), ("waist",)])
def test_typed_sizes_are_met_though_the_photo_disagrees(names):
    truth, true = photographed(SHAPE, 0.2), asdict(measure(BODY, SHAPE))
    sizes = {name: true[name] + (0.06 if name == "waist" else -0.02) for name in names}
    fit = fit_body(BODY, replace(truth.evidence, sizes=sizes), CONFIG)
    found = asdict(measure(fit.model, fit.params.shape))
    assert {name: found[name] for name in names} == pytest.approx(sizes, abs=0.001)
    assert pixel_error(fit, truth) < 5


def test_sizes_that_nobody_has_are_refused_before_the_fit():
    evidence = replace(photographed(SHAPE, 0).evidence, sizes={"height": 1.5, "inseam": 1.1})
    with pytest.raises(BodycastError, match=r"cannot have .*inseam 1\.100 m"):
        fit_body(BODY, evidence, CONFIG)


def test_a_side_view_shows_the_belly_that_the_front_hides():
    dummy = dummy_of(BODY)
    navel = np.linalg.norm(
        dummy.template - BODY.joint_template[0] - (0, 0.1, 0.15), axis=1
    ).argmin()
    forward = dummy.shape_basis[:48, navel, 2] - BODY.joint_shape_basis[:48, 0, 2]
    widths = dummy.shape_basis[:48, np.abs(dummy.template[:, 0]) > 0.11, 0]
    belly = np.linalg.solve(widths @ widths.T + 1e-3 * np.eye(48), forward)
    shape = np.pad(3 * belly / np.linalg.norm(belly), (0, 16))
    truths = [photographed(shape, *view) for view in ((0, 0.3), (1.5, 0), (3.1, 0.7))]
    evidences = [truth.evidence for truth in truths]
    alone = [fit_body(BODY, evidence, CONFIG) for evidence in evidences]
    joined = fit_shared_shape(BODY, evidences, alone, CONFIG)

    def waist_error(fit):
        found, true = measure(BODY, fit.params.shape), measure(BODY, shape)
        return abs(found.waist * true.height / found.height - true.waist)

    assert waist_error(joined[0]) < 0.6 * waist_error(alone[0])
    for fit, truth in zip(joined, truths, strict=True):
        assert np.array_equal(fit.params.shape, joined[0].params.shape)
        assert pixel_error(fit, truth) < 4


def test_another_photo_is_posed_with_a_fixed_shape_and_size(tall):
    truth = photographed(SHAPE, 2.9, 0.5)
    fit = fit_pose(BODY, truth.evidence, fit_body(BODY, truth.evidence, CONFIG), tall, CONFIG)
    assert fit.model is tall.model and np.array_equal(fit.params.shape, tall.params.shape)
    assert pixel_error(fit, truth) < 4


@pytest.mark.parametrize("heading", [0.0, -0.8])
def test_a_face_alone_places_the_camera(tall, heading):
    evidence = photographed(SHAPE, heading, position=(0, 0.6, 0.6)).evidence
    confidence = np.zeros(135)
    confidence[FACE] = confidence[
        indices("nose", "left_eye", "right_eye", "left_ear", "right_ear")
    ] = 1
    face = replace(evidence.keypoints, confidence=confidence)
    fit = fit_face(
        BODY, replace(evidence, keypoints=face, keypoints_3d=None, mask=None), tall, CONFIG
    )
    misses = np.linalg.norm(project(fit.keypoints_camera, INTRINSICS) - face.pixels, axis=1)
    assert misses[FACE].mean() < 0.015 * face.extent
    assert fit.model is tall.model and np.array_equal(fit.params.shape, tall.params.shape)


def test_more_outlines_of_someone_bare_do_not_make_them_thinner():
    config = load_config()
    evidences = [photographed(SHAPE, heading).evidence for heading in (0, np.pi / 2)]
    fits = [fit_body(BODY, each, config) for each in evidences]
    shape = fit_shared_shape(BODY, evidences, fits, config)[0].params.shape
    joined, alone = (measure(BODY, each) for each in (shape, fits[0].params.shape))
    for name in ("chest", "waist", "hips"):
        assert getattr(joined, name) / joined.height > getattr(alone, name) / alone.height - 0.01
