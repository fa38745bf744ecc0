from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from bodycast.evaluation.figures import depth_range
from bodycast.geometry.raster import vertex_normals
from bodycast.photo import decode
from bodycast.scanning import mesh_maps
from bodycast.scanning.implicit_field import ImplicitField
from bodycast.scanning.marching_cubes import marching_cubes
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import unit
from made_results import made_result
from made_scans import (
    BLUE,
    GREEN,
    INTRINSICS,
    RED,
    SHAPE,
    body_maps,
    capsule_depths,
    capsule_distances,
    maps_of,
)

BALL = (0.1, -0.05, 2.0), (0.1, -0.05, 2.0), 0.15
LEG = (-0.01, -0.35, 2.0), (0.01, 0.35, 2.0), 0.06  # its outline has long, low stairs
TRUNK = (0, -0.25, 2.1), (0, 0.25, 2.1), 0.14
ARM = (-0.25, -0.06, 1.75), (0.25, 0.04, 1.75), 0.04


def solid(mesh):
    return trimesh.Trimesh(mesh.vertices_camera, mesh.faces, process=False)


def assert_closed(faces):
    """Each edge runs once in each direction."""
    starts, ends = faces.astype(np.int64).ravel(), np.roll(faces, 1, 1).astype(np.int64).ravel()
    forward, backward = np.sort(starts << 32 | ends), np.sort(ends << 32 | starts)
    assert (np.diff(forward) > 0).all()
    assert (forward == backward).all()


def face_colours(mesh):
    texture = decode(mesh.texture_png)
    u, v = mesh.uv[mesh.uv_faces].mean(1).T
    return texture[((1 - v) * len(texture)).astype(int), (u * texture.shape[1]).astype(int)]


def is_colour(colours, colour):
    return np.abs(colours - np.array(colour)).max(1) < 30


def blurred_and_noisy(maps, sigma):
    person, rng = maps.mask > 0, np.random.default_rng(0)
    weights = cv2.GaussianBlur(person.astype(np.float32), (0, 0), sigma) + 1e-9
    front, back = (
        (cv2.GaussianBlur(depth, (0, 0), sigma) / weights + rng.normal(0, 5e-4, SHAPE)) * person
        for depth in (maps.depth_front, maps.depth_back)
    )
    return replace(maps, depth_front=front, depth_back=np.maximum(front, back))


@pytest.fixture(scope="module")
def arm_before_trunk():
    (trunk_front, trunk_back), (arm_front, arm_back) = capsule_depths(*TRUNK), capsule_depths(*ARM)
    front, back = np.where(arm_front > 0, arm_front, trunk_front), np.maximum(arm_back, trunk_back)
    colours = (
        np.where(on_arm[..., None], GREEN, RED) for on_arm in (arm_front > 0, trunk_back == 0)
    )
    return maps_of(front, back, *colours)


@given(st.integers(0, 10**6))
def test_any_field_marches_to_a_closed_surface(seed):
    values = np.pad(np.random.default_rng(seed).normal(0, 3, (6, 7, 8)), 1, constant_values=1)
    starts = np.arange(0, values.size + 1, values.shape[2])
    field = ImplicitField(
        np.zeros(values.shape[:2], np.int32), starts, np.float32(values).ravel(), 0, 1
    )
    positions, faces = marching_cubes(field)
    assert_closed(faces)
    assert trimesh.Trimesh(positions, faces, process=False).volume > 0


@pytest.mark.parametrize("shape", [BALL, LEG])
def test_a_round_shape_comes_back_round_and_smooth_at_the_seam(shape):
    mesh = mesh_maps(maps_of(*capsule_depths(*shape)), INTRINSICS, 0.003)
    assert_closed(mesh.faces)
    assert solid(mesh).euler_number == 2
    points = mesh.vertices_camera.astype(float)
    errors = capsule_distances(points, *shape)
    assert np.median(np.abs(errors)) < 3e-4
    assert np.abs(errors).max() < 0.004
    steps = [capsule_distances(points + step, *shape) - errors for step in 1e-6 * np.eye(3)]
    cosines = (vertex_normals(points, mesh.faces) * unit(np.column_stack(steps))).sum(1)
    assert np.degrees(np.arccos(cosines.clip(-1, 1))).max() < 20


def test_the_pixels_staircase_leaves_no_ribs_on_the_side():
    mesh = mesh_maps(maps_of(*capsule_depths(*LEG)), INTRINSICS, 0.003)
    _, y, z = mesh.vertices_camera.T
    normals = vertex_normals(mesh.vertices_camera, mesh.faces)[
        (abs(y) < 0.3) & (abs(z - 2) < 0.03)
    ]
    tilts = np.degrees(np.arcsin(normals @ unit(np.subtract(LEG[1], LEG[0]))))
    assert tilts.std() < 2


def test_flat_maps_with_a_square_edge_get_a_rounded_rim():
    person = capsule_depths(*TRUNK)[0] > 0
    mesh = mesh_maps(maps_of(2.0 * person, 2.08 * person), INTRINSICS, 0.003)
    assert np.percentile(np.degrees(solid(mesh).face_adjacency_angles), 99.9) < 35


@pytest.mark.parametrize("blur_pixels", [0, 2])
def test_no_sheet_joins_an_arm_to_the_trunk_behind_it(arm_before_trunk, blur_pixels):
    maps = blurred_and_noisy(arm_before_trunk, blur_pixels) if blur_pixels else arm_before_trunk
    mesh = mesh_maps(maps, INTRINSICS, 0.003)
    assert_closed(mesh.faces)
    assert solid(mesh).body_count == 2
    centres = solid(mesh).triangles_center
    to_arm, to_trunk = (np.abs(capsule_distances(centres, *shape)) for shape in (ARM, TRUNK))
    assert np.minimum(to_arm, to_trunk).max() < 0.035  # of a gap of 0.17
    colours = face_colours(mesh)
    assert is_colour(colours[to_arm < to_trunk], GREEN).mean() > 0.97
    assert is_colour(colours[to_arm > to_trunk], RED).mean() > 0.97


def test_a_hidden_bone_keeps_a_hand_joined(arm_before_trunk):
    joints = np.tile([0, 0, 2.1], (55, 1))
    joints[20] = 0, 0, 1.75
    assert (
        solid(mesh_maps(arm_before_trunk, INTRINSICS, 0.006, joints_camera=joints)).body_count == 1
    )


def test_the_raw_sheets_are_the_maps_cut_at_jumps(arm_before_trunk):
    mesh = mesh_maps(arm_before_trunk, INTRINSICS, 0.001, closed=False)
    sheets = solid(mesh)
    assert not sheets.is_watertight
    assert sheets.edges_unique_length.max() < 0.04
    points = mesh.vertices_camera.astype(float)
    assert np.minimum(*(abs(capsule_distances(points, *s)) for s in (ARM, TRUNK))).max() < 2e-4
    faces_camera = (sheets.face_normals * sheets.triangles_center).sum(1) < 0
    assert (faces_camera == (mesh.uv[mesh.faces[:, 0], 0] < 0.5)).all()


def test_the_front_keeps_its_pixels_and_the_back_its_colour():
    front, back = capsule_depths(*BALL)
    squares = (np.indices(SHAPE) // 20).sum(0) % 2 == 0
    mesh = mesh_maps(
        maps_of(front, back, np.where(squares[..., None], RED, GREEN)), INTRINSICS, 0.003
    )
    centres, colours = solid(mesh).triangles_center, face_colours(mesh)
    columns, rows = (centres @ INTRINSICS[:2].T / centres[:, 2:]).astype(int).T
    in_front = centres[:, 2] < 1.93
    assert (is_colour(colours, RED) == squares[rows, columns])[in_front].mean() > 0.995
    assert is_colour(colours[centres[:, 2] > 2.09], BLUE).all()


def test_background_that_the_mask_took_in_stays_out_of_the_texture():
    start, end, radius = LEG
    photo = np.where(capsule_depths(*LEG)[0][..., None] > 0, RED, GREEN).astype(np.uint8)
    maps = maps_of(*capsule_depths(start, end, radius + 0.007), photo, RED)
    without, given_photo = (
        mesh_maps(maps, INTRINSICS, 0.003, photo=each) for each in (None, photo)
    )
    assert is_colour(face_colours(without), RED).mean() < 0.9
    assert is_colour(face_colours(given_photo), RED).mean() > 0.99


def test_detail_sets_the_number_of_triangles_down_to_a_pixel():
    maps = maps_of(*capsule_depths(*BALL))
    meshes = [mesh_maps(maps, INTRINSICS, mm / 1000) for mm in (1, 2, 5, 10, 20)]
    counts = np.array([len(mesh.faces) for mesh in meshes])
    assert counts[0] == counts[1]
    assert (counts[1:-1] > 2.5 * counts[2:]).all()
    for mesh in meshes:
        assert solid(mesh).volume == pytest.approx(4 / 3 * np.pi * 0.15**3, rel=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_posed_body_is_one_closed_piece_that_shows_its_maps(seed):
    result = made_result(seed)
    maps, intrinsics = body_maps(result), result.camera.intrinsics
    mesh = mesh_maps(maps, intrinsics, 0.003, joints_camera=result.joints_camera)
    assert_closed(mesh.faces)
    assert solid(mesh).body_count == 1
    drawn = depth_range(mesh.vertices_camera, mesh.faces, intrinsics, maps.mask.shape)
    person, covered = maps.mask > 0, drawn[0] > 0
    assert (person & covered).sum() > 0.97 * (person | covered).sum()
    assert np.median(abs(drawn - [maps.depth_front, maps.depth_back])[:, person]) < 0.003


@given(
    st.integers(0, 10**6), st.sampled_from([0.001, 0.004, 0.02]), st.sampled_from([0.01, 0.3, 20])
)
def test_ragged_maps_that_run_off_the_photo_still_close(seed, detail, depth_spread):
    rng = np.random.default_rng(seed)
    blobs, near, thick = (
        cv2.resize(rng.random((cells, cells)), (70, 90)) for cells in rng.integers(2, 30, 3)
    )
    person = blobs > np.quantile(blobs, 0.4)
    front = (2 + depth_spread * near) * person
    maps = maps_of(front, front + 0.3 * (thick - 0.3).clip(0) * person)
    try:
        mesh = mesh_maps(maps, INTRINSICS, detail, photo=maps.albedo_back)
    except BodycastError:
        assert depth_spread > 0.01 or detail == 0.02  # all jumps, or all specks
        return
    assert_closed(mesh.faces)
    assert np.isfinite(mesh.vertices_camera).all()
    assert 0 <= mesh.uv.min() <= mesh.uv.max() <= 1
    assert 0 <= mesh.uv_faces.min() <= mesh.uv_faces.max() < len(mesh.uv)


def test_a_back_before_the_front_or_not_finite_still_closes():
    front, back = capsule_depths(*BALL)
    back[:170], back[200, 190] = 0.5 * back[:170], np.nan
    mesh = mesh_maps(maps_of(front, back), INTRINSICS, 0.003)
    assert_closed(mesh.faces)
    assert mesh.vertices_camera[:, 2].min() > 1.83


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("pixels", [0, 1])
def test_a_mask_of_next_to_nothing_is_refused(pixels, closed):
    depth = np.zeros(SHAPE)
    depth[:pixels, :pixels] = 2
    with pytest.raises(BodycastError, match=r"empty|too small"):
        mesh_maps(maps_of(depth, 1.1 * depth), INTRINSICS, 0.003, closed=closed)
