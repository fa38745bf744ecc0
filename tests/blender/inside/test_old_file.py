"""A .blend of format version 1, which every later version must open. It is never made anew.

Blender 4.2 saved it. It holds the avatar of examples/person.jpg, made with a height of 1.75 m and
thinned to 1,937 vertices and ten shape keys. A wrist was then dragged, a heel switched off, and
the person given another height and waist.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest
from addon import module
from recorder import drawn
from test_pins import PANEL, RAISED, body, edit, evaluated_vertices, is_at, record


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
    assert not module("importer").Avatar.of(body()).scale_is_guess
