from dataclasses import replace

import numpy as np
import pytest

from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import (
    SURFACE_VERTICES,
    basemesh,
    landmark_vertices,
    open_body,
    population,
)
from bodycast_core.body.skeleton import JOINT, MIRRORED
from bodycast_core.geometry.rotations import unit


def test_the_zero_pose_is_a_symmetric_t_pose_that_faces_z():
    body = pose_body(open_body(), BodyParams.t_pose())

    def direction(start, end):
        return unit(body.joints[JOINT[end]] - body.joints[JOINT[start]])

    np.testing.assert_allclose(direction("left_shoulder", "left_wrist"), (1, 0, 0), atol=1e-4)
    assert direction("left_hip", "left_ankle")[1] < -0.999
    np.testing.assert_allclose(body.joints[list(MIRRORED)] * (-1, 1, 1), body.joints, atol=1e-3)
    assert body.vertices[landmark_vertices()["nose"], 2] > body.joints[JOINT["head"], 2] + 0.1


def test_four_weights_a_vertex_sum_to_one():
    weights = basemesh().weights
    assert (weights > 0).sum(1).max() == 4
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-6)


def test_the_surface_is_the_basemesh_without_its_helpers():
    random = np.random.default_rng(0)
    pose = random.normal(0, 0.3, (55, 3))
    params = replace(BodyParams.t_pose(population().shapes[0]), pose_rotvecs=pose)
    whole, surface = pose_body(basemesh(), params), pose_body(open_body(), params)
    np.testing.assert_allclose(whole.vertices[SURFACE_VERTICES], surface.vertices, atol=1e-6)
    assert (SURFACE_VERTICES[open_body().faces] == basemesh().faces).all()


@pytest.mark.parametrize(
    ("gender", "height"), [("female", 1.64), ("neutral", 1.70), ("male", 1.76)]
)
def test_each_gender_has_its_own_mean(gender, height):
    vertices = pose_body(open_body(gender), BodyParams.t_pose()).vertices
    assert np.ptp(vertices[:, 1]) == pytest.approx(height, abs=0.025)


def test_shape_coefficients_are_standard_normal_over_people():
    np.testing.assert_allclose(np.cov(population().shapes.T), np.eye(64), atol=0.12)
