"""The Dataset sub-panel, from the installed zip, with no backend and no assets."""

import importlib
import sys

import bpy
import numpy as np
import pytest
from addon import module, wait_until
from recorder import drawn

dataset, runner = module("dataset.panel"), module("jobs.runner")


@pytest.fixture
def settings():
    fields = bpy.context.window_manager.bodycast_dataset
    fields.size, fields.seed, fields.index, fields.count = (48, 64), 3, 1, 2
    fields.assets = fields.output = ""
    return fields


def test_the_built_sample_is_the_one_that_the_run_renders(settings, tmp_path):
    settings.output = str(tmp_path / "my data é")
    assert bpy.ops.bodycast.render_dataset() == {"FINISHED"}
    assert "stop_dataset" in drawn(dataset.BODYCAST_PT_dataset)
    assert bpy.ops.bodycast.build_sample() == {"FINISHED"}
    wait_until(lambda: not runner.running("dataset"), runner.poll)
    assert "complete" in drawn(dataset.BODYCAST_PT_dataset)

    truth = np.load(tmp_path / "my data é" / "truth" / "000001.npz")
    scene = bpy.context.scene
    scene.render.film_transparent = True
    scene.render.filepath = str(tmp_path / "seen.png")
    for each in scene.objects:
        each.hide_render = each.name.startswith("Panel")
    bpy.ops.render.render(write_still=True)
    seen = importlib.import_module("synth_renderer.assets.images").read_pixels(
        tmp_path / "seen.png"
    )
    covered, labelled = seen[..., 3] > 0.5, truth["instance"] > 0
    assert (covered & labelled).sum() > 0.85 * (covered | labelled).sum()
    assert all(image.packed_file for image in bpy.data.images if image.type != "RENDER_RESULT")
    assert "torch" not in sys.modules


def test_a_new_sample_replaces_the_last_and_nothing_of_the_users(settings):
    def counts():
        data = bpy.data
        return [
            len(each)
            for each in (data.objects, data.meshes, data.materials, data.images, data.worlds)
        ]

    bpy.ops.bodycast.build_sample()
    first = counts()
    bpy.ops.bodycast.build_sample()
    assert counts() == first
    mine = bpy.data.objects.new("Mine", None)
    bpy.context.scene.collection.children[0].objects.link(mine)
    bpy.ops.bodycast.build_sample()
    assert "Mine" in bpy.context.scene.objects and counts()[1:] == first[1:]


def test_mistakes_are_named_and_a_run_can_be_stopped(settings, tmp_path):
    with pytest.raises(RuntimeError, match="Choose a folder"):
        bpy.ops.bodycast.render_dataset()
    settings.assets, settings.output = str(tmp_path / "absent"), str(tmp_path / "data")
    with pytest.raises(RuntimeError, match="does not exist"):
        bpy.ops.bodycast.build_sample()
    assert not bpy.data.objects
    bpy.ops.bodycast.render_dataset()
    wait_until(lambda: not runner.running("dataset"), runner.poll)
    (notice,) = runner.jobs["dataset"].outcome
    assert notice.is_error and "does not exist" in notice.text

    settings.assets, settings.count = "", 500
    bpy.ops.bodycast.render_dataset()
    bpy.ops.bodycast.stop_dataset()
    assert "Stopped" in drawn(dataset.BODYCAST_PT_dataset)
