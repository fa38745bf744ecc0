from dataclasses import astuple, replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from bodycast_core.body.open_body import open_body, population
from bodycast_core.body.skeleton import JOINT, MOVES
from bodycast_core.measurements import measure, tape_girths


def girth(mesh, height):
    return tape_girths(np.asarray(mesh.vertices), mesh.edges_unique.T, np.array([height]))[0]


@pytest.mark.parametrize("height", [0, 0.3, -0.7])
def test_the_girth_of_a_sphere(height):
    expected = 2 * np.pi * np.sqrt(1 - height**2)
    assert girth(trimesh.creation.icosphere(4), height) == pytest.approx(expected, rel=0.002)


def test_the_tape_bridges_the_gap_between_two_legs():
    legs = [trimesh.creation.icosphere(4).apply_translation((x, 0, 0)) for x in (-2, 2)]
    assert girth(trimesh.util.concatenate(legs), 0) == pytest.approx(2 * np.pi + 8, rel=0.002)


@given(st.integers(0, 10**6))
def test_the_girth_of_any_prism_is_its_hulls_perimeter(seed):
    outline = np.random.default_rng(seed).normal(size=(12, 3)) * (1, 0, 0.5)
    vertices = np.concatenate([outline, outline + np.array([0, 1, 0])])
    found = tape_girths(vertices, np.arange(24).reshape(2, 12), np.array([0.4]))[0]
    assert found == pytest.approx(ConvexHull(outline[:, [0, 2]]).area, rel=0.001)


def test_measurements_scale_with_the_body_wherever_it_is():
    body = open_body()
    moved = replace(
        body, template=1.1 * body.template + 0.3, joint_template=1.1 * body.joint_template + 0.3
    )
    expected = 1.1 * np.array(astuple(measure(body, np.zeros(0))))
    np.testing.assert_allclose(astuple(measure(moved, np.zeros(0))), expected, atol=0.001)


def test_arms_that_hang_beside_the_chest_do_not_count():
    body = open_body()
    arms = body.weights @ MOVES[JOINT["left_elbow"]] > 0.5
    hanging = replace(body, template=body.template - np.outer(arms, (0, 0.3, 0)).astype("f4"))
    assert measure(hanging, np.zeros(0)) == measure(body, np.zeros(0))


@pytest.fixture(scope="module")
def people():
    return np.array([astuple(measure(open_body(), shape)) for shape in population().shapes[:200]])


def test_the_population_has_human_proportions(people):
    height, chest, waist, hips, inseam = people.T
    male, weight = population().male[:200], population().weight[:200]
    assert 1.72 < height[male].mean() < 1.8 and 1.6 < height[~male].mean() < 1.68
    assert (np.abs(inseam / height - 0.465) < 0.05).all()
    assert (waist < np.maximum(chest, hips) * 1.1).all() and waist.min() > 0.5
    assert (waist / hips)[male].mean() > (waist / hips)[~male].mean() + 0.05
    assert np.corrcoef(weight, waist / height)[0, 1] > 0.7


def test_a_small_change_of_shape_is_a_small_change_of_measurements(people):
    nudged = [astuple(measure(open_body(), shape + 0.01)) for shape in population().shapes[:40]]
    assert np.abs(nudged - people[:40]).max() < 0.005


def test_height_and_waist_agree_with_annys_anthropometry(people):
    loop = pytest.importorskip("anny.anthropometry").BASE_MESH_WAIST_VERTICES
    body = open_body()
    bodies = body.template + np.tensordot(population().shapes[:200], body.shape_basis, 1)
    waists = np.linalg.norm(bodies[:, loop] - bodies[:, np.roll(loop, 1)], axis=2).sum(1)
    assert np.abs(np.ptp(bodies[:, :, 1], axis=1) - people[:, 0]).max() < 0.015
    # Anny's loop is at the navel: the tape agrees there, and the natural waist is narrower.
    trunk = (body.weights @ MOVES[[16, 17]].any(0) < 0.5)[body.faces].all(1)
    edges = np.stack([body.faces[trunk].ravel(), np.roll(body.faces[trunk], 1, axis=1).ravel()])
    tapes = [tape_girths(each, edges, each[loop, 1].mean(keepdims=True))[0] for each in bodies]
    assert np.median(np.abs(waists - tapes)) < 0.02
    assert (people[:, 2] < waists).mean() > 0.95 and np.corrcoef(waists, people[:, 2])[0, 1] > 0.97
