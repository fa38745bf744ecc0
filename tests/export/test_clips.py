"""`bodycast animate` with other skeletons, the built-in clips and the ways to play them."""

import json
import struct

import numpy as np
import pytest

import bodycast
from bodies.test_any_skeleton import limb_degrees_apart
from bodycast.cli import main
from bodycast_core.errors import BodycastError
from bodycast_core.motion import Motion, read_motion
from bodycast_core.result_file import write_result
from made_results import made_result
from made_skeletons import FAMILIES, known_motion, skeleton_bvh


def gltf_of(path):
    content = path.read_bytes()
    length = struct.unpack_from("<I", content, 12)[0]
    return json.loads(content[20 : 20 + length]), content[28 + length :]


def seconds_of(path):
    document, _ = gltf_of(path)
    inputs = (sampler["input"] for sampler in document["animations"][0]["samplers"])
    return max(document["accessors"][index]["max"][0] for index in inputs)


@pytest.fixture
def animate(tmp_path):
    write_result(made_result(), tmp_path / "result.npz")
    return lambda *words: main(["animate", str(tmp_path), *map(str, words)])


def test_built_in_clips_are_named_trimmed_and_looped(animate, tmp_path):
    out = tmp_path / "out.glb"
    assert animate("idle", "-o", out) == 0 and seconds_of(out) == pytest.approx(6)
    assert animate("walk", "--start", 1, "--end", 2, "--loop", 3, "--in-place", "-o", out) == 0
    assert seconds_of(out) == pytest.approx(3)
    assert animate("walk", "--start", 1, "--end", 1, "-o", tmp_path / "pose.ply") == 0


def test_a_doubtful_mapping_is_told_saved_and_given_back(animate, tmp_path, caplog):
    random = np.random.default_rng(0)
    text, _ = skeleton_bvh(FAMILIES["xsens"], known_motion(random), random)
    clip, bones, out = tmp_path / "odd.bvh", tmp_path / "bones.json", tmp_path / "out.glb"
    clip.write_text(text.replace("Left", "R_").replace("Right", "L_"))
    assert animate(clip, "--save-mapping", bones, "-o", out) == 0
    assert "doubtful" in caplog.text and json.loads(bones.read_text())["left_knee"] == "R_Knee"
    caplog.clear()
    assert animate(clip, "--mapping", bones, "--loop", "-o", out) == 0 and not caplog.text
    assert (
        animate(clip, "--save-mapping", clip, "-o", out) == 1 and "HIERARCHY" in clip.read_text()
    )


def test_a_gltf_of_joints_without_a_skin_is_read(tmp_path):
    pytest.importorskip("bpy")
    walk = read_motion("walk")
    walk = Motion(walk.pose_rotvecs[:31].copy(), walk.translation[:31], 60.0)
    walk.pose_rotvecs[0] = 0
    path = bodycast.animate(made_result(), walk, tmp_path / "walk.glb", fps=60, adapt=False)
    document, buffer = gltf_of(path)
    del document["skins"]
    for node in document["nodes"]:
        node.pop("skin", None)
    document["buffers"][0]["uri"] = "walk.bin"
    (tmp_path / "walk.bin").write_bytes(buffer)
    (tmp_path / "walk.gltf").write_text(json.dumps(document))
    found = read_motion(tmp_path / "walk.gltf")
    assert limb_degrees_apart(walk, found) < 5


@pytest.mark.parametrize("name", ["bad.fbx", "bad.glb"])
def test_a_damaged_file_is_named(tmp_path, name):
    pytest.importorskip("bpy")
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(BodycastError, match=f"Blender cannot import {name}: \\w"):
        read_motion(tmp_path / name)


@pytest.mark.parametrize("name", ["vast.FBX", "vast.gltf"])
def test_a_vast_or_missing_clip_is_refused_before_blender_starts(tmp_path, name):
    with pytest.raises(BodycastError, match="No such file"):
        read_motion(tmp_path / name, blender="none")
    with (tmp_path / name).open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(BodycastError, match="larger than 256 MB"):
        read_motion(tmp_path / name, blender="none")
