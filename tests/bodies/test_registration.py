from dataclasses import astuple, replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import SKIN_VERTICES, basemesh, landmark_vertices, open_body
from bodycast_core.measurements import measure
from bodycast_core.registration import (
    basemesh_on,
    landmark_vertices_of,
    on_open_body,
    open_body_on,
    open_uvs_on,
)
from bodycast_core.registration.surface import closest_on_faces, nearest
from bodycast_core.smplx_file import load_smplx
from smplx_stand_in import stand_in_mesh, write_stand_in

TIGHTS = np.arange(15328, 18002)  # MakeHuman's helper suit, which most garments bind to


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load_smplx(write_stand_in(tmp_path_factory.mktemp("smplx") / "SMPLX_NEUTRAL.npz"))


def sides(points, faces):
    return np.linalg.norm(points[faces] - points[np.roll(faces, 1, axis=1)], axis=2)


def errors_mm(model):
    """How far each vertex is put from the place on the open body that it was made from."""
    template = open_body().template
    offsets = on_open_body(model).interpolate(template) - stand_in_mesh().from_open @ template
    return 1000 * np.linalg.norm(offsets, axis=1)


@given(st.integers(0, 10**6))
def test_the_search_finds_what_a_kd_tree_finds(seed):
    queries, points = np.random.default_rng(seed).random((2, 600, 4))
    distances, _ = KDTree(points).query(queries)
    found = np.linalg.norm(points[nearest(queries, points, 0.2)[:, 0]] - queries, axis=1)
    np.testing.assert_allclose(found[distances < 0.2], distances[distances < 0.2], atol=1e-4)


@given(st.integers(0, 10**6))
def test_closest_points_agree_with_trimesh(seed):
    random, faces = np.random.default_rng(seed), np.arange(150).reshape(50, 3)
    vertices, points = random.normal(size=(150, 3)), random.normal(size=(50, 3))
    found = closest_on_faces(points, vertices, faces, np.arange(50)[:, None])
    expected = trimesh.triangles.closest_point(vertices[faces], points)
    np.testing.assert_allclose(found.interpolate(vertices), expected, atol=2e-3)


def test_the_open_body_maps_to_itself():
    body = open_body("female")
    assert landmark_vertices_of(body) == landmark_vertices()
    np.testing.assert_array_equal(on_open_body(body).interpolate(body.template), body.template)
    np.testing.assert_array_equal(open_uvs_on(body)[0], body.uv)
    vertices, _ = basemesh_on(body, body.template)
    np.testing.assert_allclose(vertices[SKIN_VERTICES], body.template[SKIN_VERTICES], atol=1e-6)


def test_vertices_find_their_origin(model):
    median, most = np.percentile(errors_mm(model), [50, 99])
    assert median < 2 and most < 12


@pytest.mark.parametrize("with_landmarks", [True, False])
def test_another_build_and_posture_with_an_open_mouth(model, with_landmarks):
    random = np.random.default_rng(int(with_landmarks))
    pose = random.normal(0, 0.04, (55, 3))
    pose[0], pose[22] = 0, (0.1, 0, 0)
    body = pose_body(model, BodyParams(pose, random.normal(size=10), np.zeros(0), np.zeros(3)))
    landmarks = body.vertices[KDTree(model.template).query(model.face_landmarks)[1]]
    other = replace(
        model,
        template=body.vertices,
        joint_template=body.joints,
        face_landmarks=landmarks if with_landmarks else landmarks[:0],
    )
    median, most = np.percentile(errors_mm(other), [50, 99])
    assert median < 2.5 and most < 14


def test_landmarks_carry_over_also_to_a_trimmed_model(model):
    found, origins = landmark_vertices_of(model), stand_in_mesh().from_open @ open_body().template
    for name, vertex in landmark_vertices().items():
        assert np.linalg.norm(origins[found[name]] - open_body().template[vertex]) < 0.008, name
    assert open_body_on(model.with_components(5, 0)) is open_body_on(model)


def test_the_files_face_landmarks_steer_the_face(model):
    brows = [landmark_vertices()[f"face_{number}"] for number in range(17, 27)]
    raised = model.face_landmarks + np.outer(np.arange(51) < 10, (0, 0.006, 0))
    before = open_body_on(model).interpolate(model.template)[brows]
    after = open_body_on(replace(model, face_landmarks=raised)).interpolate(model.template)[brows]
    assert (after - before)[:, 1].mean() > 0.003


def test_carried_uvs_stay_on_their_islands(model):
    body, (uv, uv_faces) = open_body(), open_uvs_on(model)
    islands = rasterize(1024 * body.uv, np.ones(len(body.uv)), body.uv_faces, (1024, 1024)).covered
    inside = np.random.default_rng(0).dirichlet([1, 1, 1], 8) @ uv[uv_faces]
    columns, rows = (1024 * inside).astype(int).T
    texels_outside = distance_transform_edt(~islands)[rows, columns].max(0)
    assert (texels_outside > 1.5).mean() < 0.002 and texels_outside.max() < 10
    stretch = sides(uv, uv_faces) / sides(model.template, model.faces)
    own_stretch = sides(body.uv, body.uv_faces) / sides(body.template, body.faces)
    assert stretch.max() < 1.5 * own_stretch.max()  # a smeared seam would be hundreds
    assert len(uv) < 1.2 * len(model.template)


def test_the_basemesh_wraps_a_heavy_body(model):
    body = pose_body(model, BodyParams.t_pose(np.array([0, 3, -2.5, 2, 1.0])))
    vertices, weights = basemesh_on(model, body.bind_vertices)
    assert vertices.shape == basemesh().template.shape
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-4)
    gaps, closest = KDTree(body.bind_vertices).query(vertices[TIGHTS])
    outward = vertex_normals(body.bind_vertices, model.faces)[closest]
    heights = ((vertices[TIGHTS] - body.bind_vertices[closest]) * outward).sum(1)
    assert (heights > 0).mean() > 0.97 and np.percentile(gaps, 99) < 0.04


def test_measurements_do_not_depend_on_topology_or_joint_placement(model):
    body = open_body()
    same = replace(
        model,
        template=stand_in_mesh().from_open @ body.template,
        joint_template=body.joint_template
        + np.outer(np.isin(range(55), (0, 3, 6, 9)), (0, 0.06, 0)),
        bind_rotations=body.bind_rotations,
    )
    expected = astuple(measure(open_body(), np.zeros(0)))
    np.testing.assert_allclose(astuple(measure(same, np.zeros(0))), expected, atol=0.01)
