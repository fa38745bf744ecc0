"""The scan in the scene."""

import bmesh
import bpy
import numpy as np
import pytest
from addon import PHOTO, error_mm, evaluated_vertices, import_file, module, rigs, session
from bpy_extras.object_utils import world_to_camera_view

from bodycast_core.geometry.camera import project


def is_closed(mesh_object):
    mesh = bmesh.new()
    mesh.from_mesh(mesh_object.data)
    return all(edge.is_contiguous for edge in mesh.edges) and mesh.calc_volume(signed=True) > 0


@pytest.mark.parametrize("unit", [1, 0.01])
def test_the_scan_is_textured_round_the_hidden_body_and_under_its_pixels(unit):
    scene = bpy.context.scene
    scene.unit_settings.scale_length = unit
    result, rig, _ = import_file("scan.npz")
    (body, _, scan), mesh = rig.children, result.scan.mesh
    assert scan.name == f"{result.name} scan"
    assert scan.visible_get() and not body.visible_get() and body.hide_render
    assert error_mm(scan, result.scan_vertices / unit) * unit < 0.01
    assert error_mm(body, result.body.vertices / unit) * unit < 0.1
    assert not scan.data.validate() and is_closed(scan)
    assert module("person.importer").ScenePerson.of(scan).rig == rig

    some = range(0, len(mesh.uv), 500)
    seen = [world_to_camera_view(scene, scene.camera, scan.data.vertices[k].co) for k in some]
    pixels = (np.array(seen)[:, :2] * (1, -1) + (0, 1)) * result.camera.image_size
    expected = project(mesh.vertices_camera[some], result.camera.intrinsics)
    np.testing.assert_allclose(pixels, expected, atol=0.05)

    shader = module("scene.materials").principled_node(scan.active_material)
    image = shader.inputs["Base Color"].links[0].from_node.image
    texels = np.array(image.pixels).reshape(image.size[1], image.size[0], 4)
    corners = np.array([corner.vector for corner in scan.data.uv_layers[0].uv])
    column, row = (corners[::3] * image.size).astype(int).T
    is_red = texels[row, column, 0] > texels[row, column, 2]
    forward = np.array([-face.normal.y for face in scan.data.polygons])
    assert is_red[forward > 0.8].mean() > 0.9 and is_red[forward < -0.9].mean() < 0.5


@pytest.mark.parametrize("surface", ["CLOSED", "SHEETS"])
def test_a_scan_from_a_photo_is_one_undo_step(surface):
    bpy.ops.ed.undo_push()
    options = {"kind": "SCAN", "detail_mm": 8, "surface": surface}
    assert bpy.ops.bodycast.create("EXEC_DEFAULT", True, filepath=str(PHOTO), **options) == {
        "FINISHED"
    }
    body, _, scan = rigs()[0].children
    assert is_closed(scan) == (surface == "CLOSED")
    assert 10_000 < len(scan.data.polygons) < 150_000
    clothed, bare = evaluated_vertices(scan), evaluated_vertices(body)
    assert abs(np.ptp(clothed, axis=0) - np.ptp(bare, axis=0)).max() < 0.25
    assert abs(clothed[:, 1].min()) < 0.06
    assert bpy.data.images["person scan texture"].size[1] > 300
    assert session.notice is None

    bpy.ops.ed.undo()
    for kind in ("objects", "collections", "meshes", "materials", "images"):
        assert not getattr(bpy.data, kind)
