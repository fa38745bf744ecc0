"""A name that a user typed stays text in every file, and on its way to a child Blender."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import bodycast
from bodycast_core.errors import BodycastError
from bodycast_core.motion import read_motion
from bodycast_core.motion.mapping import BoneMap, read_bone_map, write_bone_map
from export.test_clips import gltf_of
from made_faces import HI, cues_text
from made_motions import write_walk
from made_results import made_result

NAME = "-a \"b'\\ $(touch c) %s{0}|d::e;@<é写>\n#f"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other disks refuse such names")


@pytest.fixture(scope="module")
def result():
    return replace(made_result(avatar=True), name=NAME)


@pytest.fixture
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_walk(tmp_path / f"{NAME}.npz")
    return f"{NAME}.npz"


def test_gltf_vrm_and_json_hold_the_name_and_bvh_and_obj_stay_whole(result, clip):
    document, _ = gltf_of(bodycast.animate(result, clip, f"{NAME}.glb", end=0.1))
    assert document["animations"][0]["name"] == NAME
    document, _ = gltf_of(bodycast.save_as(result, f"{NAME}.vrm", vrm_author=NAME))
    meta = document["extensions"]["VRMC_vrm"]["meta"]
    assert (meta["name"], meta["authors"]) == (NAME, [NAME])
    write_bone_map(f"{NAME}.json", BoneMap({"head": NAME}))
    assert read_bone_map(f"{NAME}.json").bones == {"head": NAME}

    assert len(read_motion(bodycast.animate(result, clip, f"{NAME}.bvh", end=0.1))) == 4
    library, material, vertex = bodycast.save_as(result, f"{NAME}.obj").read_text().split("\n")[:3]
    assert Path(library.removeprefix("mtllib ")).is_file() and len(material.split()) == 2
    assert vertex.startswith("v ")


def test_an_fbx_holds_the_name_and_is_read_back_under_it(result, clip, tmp_path):
    pytest.importorskip("bpy")
    path = bodycast.animate(result, clip, f"{NAME}.FBX", end=0.1)
    assert NAME.encode() + b"\0\1AnimStack" in path.read_bytes()
    assert len(read_motion(path)) == 4
    assert {each.name for each in tmp_path.iterdir()} == {clip, path.name}


def test_a_name_in_another_encoding_is_mended_in_a_clip_and_refused_in_an_output(result, tmp_path):
    old = tmp_path / os.fsdecode(b"caf\xe9")
    write_walk(old.with_suffix(".npz"))
    old.with_suffix(".tsv").write_text(cues_text(HI))
    for suffix in (".npz", ".tsv"):
        path = bodycast.animate(result, old.with_suffix(suffix), tmp_path / "a.glb", end=0.1)
        assert gltf_of(path)[0]["animations"][0]["name"] == "caf?"
    with pytest.raises(BodycastError, match=r"caf\?\.obj is not UTF-8"):
        bodycast.save_as(result, old.with_suffix(".obj"))
