"""The files that 0.2.0 added must open in every later version, so they are never remade.

All are of examples/person.jpg. The result is its layered avatar with a cap, thinned to one quad in
47, with two components of shape, three expressions and atlases of 64 pixels. The track is of six
still frames, with a wrist pinned in the third. The bone mapping is of a skeleton like Xsens's.
"""

import numpy as np
import pytest

import bodycast
from bodycast.photo import decode
from bodycast.tracking import pin_frame
from bodycast.training.sources import Sources
from bodycast_core.body.keypoints import BODY_NAMES
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import transform
from bodycast_core.motion import read_motion
from bodycast_core.motion.mapping import read_bone_map
from bodycast_core.motion.track import Track
from bodycast_core.records.parsing import UNLABELLED, Label
from bodycast_core.records.pins import Edits
from export.test_clips import gltf_of

WRIST, PINNED = BODY_NAMES.index("left_wrist"), (280, 202)


@pytest.fixture
def folder(fixtures):
    return fixtures / "0.2.0"


def test_a_layered_result_opens_whole_and_plays_the_track(folder, tmp_path):
    result, stored = bodycast.load(folder), np.load(folder / "result.npz")
    avatar, parts = result.avatar, {part.name: part for part in result.avatar.parts}
    vertices_camera = transform(result.camera.camera_from_world, avatar.body.vertices)
    np.testing.assert_allclose(vertices_camera, stored["avatar_vertices"], atol=2e-5)
    np.testing.assert_array_equal(avatar.face_classes, stored["avatar_face_classes"])
    assert " ".join(parts) == "body trousers top shoes hair hat teeth tongue lashes"
    assert (parts["hat"].kind, parts["hair"].cards, len(parts["top"].hides)) == ("cap", 8, 98)
    assert parts["body"].subsurface == 0.25
    assert avatar.model.expression_names == ("eyeBlinkLeft", "jawOpen", "viseme_aa")
    assert [decode(png).shape[:2] for png in avatar.maps.values()] == [(64, 64)] * 3
    assert (result.outfit["hair"], result.outfit["top_sleeve"]) == ("afro", 1.004)
    assert decode(result.parsing_png).shape == (256, 192, 3)

    document, _ = gltf_of(bodycast.animate(folder, folder / "motion.npz", tmp_path / "a.glb"))
    assert [mesh["name"] for mesh in document["meshes"]] == [*parts] and document["animations"]


def test_a_track_opens_whole_and_its_pins_go_on(folder):
    track = Track.load(folder / "motion.npz")
    assert (len(track), track.fps, track.camera.image_size) == (6, 6, (384, 512))
    assert track.edits == {2: Edits({"left_wrist": PINNED})}
    motion = read_motion(folder / "motion.npz")
    assert motion.pose_rotvecs == pytest.approx(track.pose_rotvecs, abs=1e-5)
    again = pin_frame(track, 4, Edits(off=frozenset({"nose"})), open_body())
    assert again.keypoint_pixels[2, WRIST] == pytest.approx(PINNED, abs=3)


def test_a_bone_mapping_opens(folder):
    bones = read_bone_map(folder / "bones.json").bones
    assert (bones["pelvis"], bones["left_knee"], bones.get("jaw")) == ("Hips", "LeftKnee", None)


def test_a_labelled_photo_is_a_sample_to_learn_from(folder):
    sources = Sources([], [folder / "labelled"], 0.5)
    (name,) = sources.names()
    rgb, sample = sources.read(name, ["instance"])
    worn = {Label.SKIN, Label.HAIR, Label.TOP, Label.TROUSERS, Label.SHOES}
    assert {*np.unique(sample["parsing_front"])} == {Label.BACKGROUND, UNLABELLED, *worn}
    assert rgb.shape == (256, 192, 3) and sample["mask"][sample["body_part"] > 0].mean() > 0.8
