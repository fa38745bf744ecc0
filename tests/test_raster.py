import numpy as np
import trimesh

from bodycast.geometry.raster import rasterize, rasterize_mesh, vertex_normals
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry import meshes

INTRINSICS = np.array([[200.0, 0, 50], [0, 200, 40], [0, 0, 1]])


def test_a_slanted_plane_is_interpolated_in_perspective():
    corners = np.array([[-1.0, -1, 1], [1, -1, 3], [1, 1, 3], [-1, 1, 1]])
    faces = np.array([[0, 1, 2], [0, 2, 3]], np.int32)
    raster = rasterize_mesh(corners, faces, INTRINSICS, (100, 80))
    slope = (np.arange(100) + 0.5 - 50) / 200
    np.testing.assert_allclose(raster.depth, np.tile(2 / (1 - slope), (80, 1)), rtol=1e-5)
    np.testing.assert_allclose(raster.interpolate(corners, faces)[..., 2], raster.depth, rtol=1e-5)


def test_a_sphere_shows_its_near_side_with_outward_normals():
    sphere = trimesh.creation.icosphere(4, 0.3)
    faces = sphere.faces.astype(np.int32)
    raster = rasterize_mesh(sphere.vertices + np.array([0, 0, 2]), faces, INTRINSICS, (100, 80))
    assert abs(raster.depth.min() - 1.7) < 1e-3
    far = rasterize_mesh(sphere.vertices + np.array([0, 0, 2]), faces, INTRINSICS, (100, 80), True)
    assert abs(far.depth.max() - 2.3) < 1e-3 and np.array_equal(far.covered, raster.covered)
    assert abs(raster.covered.sum() / (np.pi * 200**2 * 0.09 / 3.91) - 1) < 0.01
    normals = vertex_normals(np.array(sphere.vertices), faces)
    np.testing.assert_allclose(normals, sphere.vertices / 0.3, atol=0.02)


def test_triangles_far_off_the_picture_or_behind_the_camera_draw_nothing():
    faces = np.array([[0, 1, 2]], np.int32)
    triangle = np.array([[0.0, 0], [9, 0], [0, 9]])
    for pixels, depth in ((triangle + 1e30, 1.0), (triangle, -1.0), (triangle * np.nan, 1.0)):
        assert not rasterize(pixels, np.full(3, depth), faces, (10, 10)).covered.any()


def test_the_compiled_normals_are_the_cores():
    body = open_body()
    vertices = body.template.astype(float)
    expected = meshes.vertex_normals(vertices, body.faces)
    np.testing.assert_allclose(vertex_normals(vertices, body.faces), expected, atol=1e-6)
