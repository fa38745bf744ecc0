"""A .blend of 0.2.0, which every later version must open. It is never made anew.

Blender 4.5 saved it, from the result and the track beside it. The person has a chosen cap, a
painted parsing and hidden shoes. They follow the video and speak, in the photo's light.
"""

from pathlib import Path

import bpy
import pytest
from addon import module
from outfits import parts_of
from test_face import value_at
from test_pins import edit, record

video_of = module("video.record").VideoRecord.of


@pytest.fixture(autouse=True)
def old_file(empty_file):
    path = Path(__file__).parents[2] / "fixtures" / "0.2.0" / "scene.blend"
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)


def test_its_outfit_speech_and_light_are_whole():
    rig, scene = record().rig, bpy.context.scene
    worn = {each.name: not each.hide_render for each in module("person.outfit").worn_by(rig)}
    assert worn.pop("person shoes") is False and list(worn.values()) == [True] * 4
    edit("hide_part", part="shoes", hide=False)
    assert not parts_of(rig)["shoes"].hide_render
    request = module("pins.rebuilding").rebuilding(record(), "avatar").request
    assert (request.hat, request.height, request.has_parsing) == ("cap", 1.75, True)
    assert value_at(rig, 3, "viseme_aa", "face teeth") == pytest.approx(1)

    assert scene.render.engine == "CYCLES" and "person sun" in scene.objects
    edit("restore_lighting")
    assert "EEVEE" in scene.render.engine and "person sun" not in scene.objects
    edit("match_photo")
    assert "person sun" in scene.objects


def test_its_lighting_comes_back_though_its_engine_was_uninstalled():
    scene = bpy.context.scene
    scene["_bodycast_aside"]["render.engine"] = "LUXCORE"
    edit("restore_lighting")
    assert scene.world is None and scene.view_settings.view_transform == "AgX"


def test_its_videos_pins_go_on_with_this_backend():
    bpy.context.scene.frame_set(5)
    video = video_of(record().rig)
    assert video.obstacle() is None and video.correction.edits.dragged == {
        "left_wrist": (280, 202)
    }
    edit("move_pin", pin="right_wrist", pixel=(100, 200))
    assert video.correction.edits.dragged.keys() == {"left_wrist", "right_wrist"}
