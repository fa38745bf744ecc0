"""A .blend of format version 1, which every later version must open. It is never made anew.

Blender 4.2 saved it. It holds the avatar of examples/person.jpg, made with a height of 1.75 m and
thinned to 1,937 vertices and ten shape keys. A wrist was then dragged, a heel switched off, and
the person given another height and waist.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest
from addon import INPUTS, error_mm, module
from recorder import drawn
from test_pins import PANEL, RAISED, body, edit, evaluated_vertices, is_at, record
from test_privacy import delete, saved_bytes
from test_rest_pose import add_boot, is_worn, lowest_at_rest


@pytest.fixture(autouse=True)
def old_file(empty_file):
    path = Path(__file__).parents[2] / "fixtures" / "format-1.blend"
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)


def height_and_waist():
    sizes = record().rig.bodycast_sizes
    return sizes.height, sizes.waist


def test_it_opens_whole():
    vertices = evaluated_vertices(body())
    extent = [vertices.min(0), vertices.mean(0), vertices.max(0)]
    saved = [[-0.3068, -0.0041, -0.1308], [0.0041, 0.9796, 0.043], [0.6045, 1.8746, 0.4105]]
    np.testing.assert_allclose(extent, saved, atol=2e-4)
    assert {image.name: tuple(image.size) for image in bpy.data.images} == {
        "person normals": (128, 128),
        "person photo": (720, 960),
        "person texture": (128, 128),
    }
    edits = record().correction.edits
    assert (edits.dragged, edits.off) == ({"left_wrist": RAISED}, {"right_heel"})
    assert is_at("left_wrist", RAISED) and "Rebuild Avatar" in drawn(PANEL)
    assert height_and_waist() == pytest.approx((1.85, 0.9), abs=0.001)
    assert record().rig.bodycast_sizes.keep_waist


def test_it_can_be_posed_reshaped_and_exported(tmp_path):
    edit("pose", pose="T")
    assert np.ptp(evaluated_vertices(body())[:, 0]) > 1.6
    edit("pose", pose="PHOTO")
    assert is_at("left_wrist", RAISED)
    edit("reshape", hips=1.1)
    assert height_and_waist() == pytest.approx((1.85, 0.9), abs=0.005)
    edit("reset_shape")
    assert height_and_waist()[0] == pytest.approx(1.75, abs=0.01)
    edit("export", filepath=str(tmp_path / "person.glb"))
    assert (tmp_path / "person.glb").stat().st_size > 100_000


def test_its_pins_go_on_with_this_backend():
    edit("move_pin", pin="right_elbow", pixel=(180, 280))
    edit("rebuild", kind="FIT")
    assert is_at("left_wrist", RAISED) and is_at("right_elbow", (180, 280))
    assert len(body().data.vertices) > 10_000
    assert height_and_waist() == pytest.approx((1.85, 0.9), abs=0.005)
    assert not module("person.importer").ScenePerson.of(body()).scale_is_guess


def test_it_walks_on_the_floor_with_and_without_a_control_rig():
    edit("load_motion", filepath=str(INPUTS / "walk.npz"))
    for step in ("add_controls", "reset_shape", "remove_controls"):
        edit(step)
        bpy.context.scene.frame_set(12)
        assert abs(evaluated_vertices(body())[:, 1].min()) < 0.015


def test_a_rebuild_raises_its_rest_pose_with_the_clothes_and_keeps_its_mesh():
    rig, old, shown = record().rig, body(), evaluated_vertices(body())
    boot = add_boot(rig, lowest_at_rest(rig, old))
    edit("rebuild", kind="FIT")
    assert abs(lowest_at_rest(rig, body())) < 0.001 and is_worn(boot, rig)
    assert old.name == "person body (kept)" and error_mm(old, shown) < 5


def test_a_rebuild_leaves_its_rest_pose_where_its_actions_need_it():
    edit("load_motion", filepath=str(INPUTS / "walk.npz"))
    edit("pose", pose="PHOTO")
    edit("rebuild", kind="FIT")
    record().rig.animation_data.action = bpy.data.actions["walk"]
    bpy.context.scene.frame_set(12)
    assert abs(evaluated_vertices(body())[:, 1].min()) < 0.04  # it was keyed in shoes


def test_its_photo_goes_with_its_camera(tmp_path):
    photo = record().photo.packed_file.data
    delete(record().camera)
    assert photo[-2000:] not in saved_bytes(tmp_path)


def test_an_appended_person_works_and_their_photo_goes_with_their_camera(tmp_path):
    path, photo = bpy.data.filepath, record().photo.packed_file.data
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path) as (_, loaded):
        loaded.collections = ["person"]
    bpy.context.scene.collection.children.link(loaded.collections[0])
    bpy.context.view_layer.objects.active = bpy.data.objects["person"]
    assert bpy.ops.bodycast.move_pin.poll() and photo == record().photo.packed_file.data
    delete(record().camera)
    assert photo[-2000:] not in saved_bytes(tmp_path)
