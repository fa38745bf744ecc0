"""`bodycast animate` with a face's files, as an independent glTF player shows the result."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import bodycast
from bodycast.cli import main
from bodycast_core.body.expressions import weights_of
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.result_file import write_result
from gltf_player import Gltf
from made_faces import HI, cues_text, take_text, with_face_rig
from made_results import made_result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    write_result(with_face_rig(made_result()), folder / "result.npz")
    (folder / "hi.json").write_text(cues_text(HI, "json"))
    (folder / "take.csv").write_text(take_text(31, JawOpen=0.6, EyeBlinkLeft=1))
    (folder / "long.tsv").write_text(cues_text([(0, "X"), (2, "D"), (3, "X"), (8, "X")]))
    return folder


def test_every_part_speaks_and_blinks_in_the_photos_pose(folder):
    out, avatar = folder / "hi.glb", with_face_rig(made_result()).avatar
    words = [folder, folder / "hi.json", "--face", folder / "take.csv", "--fps", 20, "-o", out]
    assert main(["animate", *map(str, words)]) == 0
    pose = avatar.params.pose_rotvecs.copy()
    pose[JOINT["jaw"] : JOINT["right_eye_smplhf"] + 1] = 0
    expression = weights_of({"viseme_aa": 1, "eyeBlinkLeft": 1}, avatar.model.expression_names)
    params = replace(avatar.params, pose_rotvecs=pose, expression=expression)
    vertices = pose_body(avatar.model, params).vertices
    for part in avatar.parts:
        expected = KDTree(vertices[np.unique(avatar.model.faces[part.faces])])
        assert expected.query(Gltf(out, part.name).vertices(0.15))[0].max() < 1e-4, part.name


def test_a_face_plays_beside_a_walk_and_leaves_its_steps_alone(folder):
    plain = bodycast.animate(folder, "walk", folder / "walk.glb")
    both = bodycast.animate(folder, "walk", folder / "both.glb", face=folder / "take.csv")
    before, after = (Gltf(path, "body").vertices(2.0) for path in (plain, both))
    moved = np.linalg.norm(after - before, axis=1)
    assert moved[before[:, 1] < 1].max() < 1e-5 and moved.max() > 0.01


def test_the_built_in_walk_goes_on_to_the_end_of_a_long_line(folder):
    out = bodycast.animate(folder, "walk", folder / "long.glb", face=folder / "long.tsv")
    first, middle, last = (Gltf(out, "body").vertices(at)[:, 2].mean() for at in (0.1, 4.5, 7.8))
    assert (last - middle) / 3.3 == pytest.approx((middle - first) / 4.4, rel=0.02)


def test_a_face_without_a_clip_is_trimmed_and_looped(folder):
    whole = bodycast.animate(folder, folder / "long.tsv", folder / "whole.glb")
    cut = bodycast.animate(folder, folder / "long.tsv", folder / "cut.glb", start=2, end=4, loop=2)
    shut, opened = (Gltf(whole, "teeth").vertices(at) for at in (0.5, 2.5))
    assert np.abs(opened - shut).max() > 0.005
    for at, expected in ((0.5, opened), (1.3, shut), (2.5, opened)):
        np.testing.assert_allclose(Gltf(cut, "teeth").vertices(at), expected, atol=1e-5)


@pytest.mark.parametrize(("name", "options"), [("mute.bvh", {}), ("mute.glb", {"morphs": False})])
def test_speech_is_refused_where_the_file_would_lose_it(folder, name, options):
    with pytest.raises(BodycastError, match="moves morphs"):
        bodycast.animate(folder, "walk", folder / name, face=folder / "hi.json", **options)
