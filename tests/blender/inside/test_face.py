"""Expressions, emotions, speech and performances, and the parts that follow the body's keys."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon import INPUTS, evaluated_vertices, import_file, module, read_result, rigs
from outfits import open_layered
from recorder import drawn

from bodycast_core.body.expressions import EMOTIONS, weights_of
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.motion import read_motion

CUES, TAKE = str(INPUTS / "hi.tsv"), str(INPUTS / "take.csv")
actions, faces, panels = map(module, ("scene.actions", "scene.faces", "animation.panels"))


def keys_of(rig, role="body"):
    return module("person.parts").parts_of(rig)[role].data.shape_keys.key_blocks


def value_at(rig, frame, name, role="body"):
    bpy.context.scene.frame_set(frame)
    return keys_of(rig, role)[name].value


def test_the_bodys_sliders_come_first_and_move_every_part():
    result, rig, body = import_file("speaker.npz")
    avatar, names = result.avatar, [key.name for key in keys_of(rig)]
    assert names[1:68] == list(avatar.model.expression_names) and names[68] == "Shape000"
    assert "eyeBlinkLeft" not in keys_of(rig, "face teeth")
    assert not module("person.outfit").worn_by(rig)
    assert bpy.ops.bodycast.show_emotion(emotion="SURPRISED", strength=0.5) == {"FINISHED"}
    keys_of(rig)["tongueOut"].value = 1
    values = {name: weight / 2 for name, weight in EMOTIONS["surprised"].items()}
    expression = weights_of(values | {"tongueOut": 1}, avatar.model.expression_names)
    expected = pose_body(avatar.model, replace(avatar.params, expression=expression)).vertices
    for part in avatar.parts:
        shown = evaluated_vertices(bpy.data.objects[f"{rig.name} {part.name}"])
        assert abs(shown - expected[np.unique(avatar.model.faces[part.faces])]).max() < 1e-4
    assert "bodycast.show_emotion" in (shown := drawn(panels.BODYCAST_PT_expression))
    assert "Visemes" in shown and " PP " in shown and body.data.shape_keys.animation_data is None


def test_speech_plays_over_a_take_beside_a_walk_and_outlasts_a_rebuild():
    scene = bpy.context.scene
    scene.render.fps = 20
    _, rig, _ = open_layered("speaker.npz")
    bpy.ops.bodycast.play_clip(clip="WALK")
    end, walk = scene.frame_end, actions.played_motion(rig, range(1, 30), 20).pose_rotvecs
    assert bpy.ops.bodycast.load_face(filepath=TAKE) == {"FINISHED"}
    scene.frame_set(11)
    bpy.ops.bodycast.load_face(filepath=CUES, at_current_frame=True)
    assert scene.frame_end == end and "template_ID" in drawn(panels.BODYCAST_PT_speech)
    played = actions.played_motion(rig, range(1, 30), 20).pose_rotvecs
    np.testing.assert_allclose(played[:, :12], walk[:, :12], atol=1e-4)
    np.testing.assert_allclose(played[:, [JOINT["neck"], JOINT["head"]], 0].sum(1), -0.3, 1e-3)

    def check():
        assert value_at(rig, 10, "jawOpen", "face teeth") == pytest.approx(0.6)
        assert value_at(rig, 10, "viseme_aa") == value_at(rig, 14, "jawOpen") == 0
        assert value_at(rig, 14, "viseme_aa", "face tongue") == pytest.approx(1)
        assert value_at(rig, 14, "eyeBlinkLeft", "face lashes") == 1

    check()
    np.testing.assert_allclose(faces.played_face(rig, [10, 14])["viseme_aa"], [0, 1], atol=1e-6)
    replace_person = module("pins.replacing").replace_person
    assert replace_person(bpy.context, rig, read_result(INPUTS / "speaker.npz")) == []
    check()
    bpy.ops.bodycast.clear_expression()
    assert value_at(rig, 14, "viseme_aa", "face tongue") == 0
    assert all(each.use_fake_user for each in bpy.data.actions if each.name in ("hi", "take"))


def test_an_avatar_without_visemes_speaks_by_its_arkit_shapes_and_the_scene_fits():
    bpy.context.scene.render.fps = 20
    _, rig, _ = import_file("avatar.npz")
    brows = keys_of(rig)["browInnerUp"].value
    bpy.ops.bodycast.load_face(filepath=CUES)
    assert bpy.context.scene.frame_end == 11 and not actions.is_animated(rig)
    assert value_at(rig, 4, "jawOpen") == pytest.approx(0.5) and value_at(rig, 11, "jawOpen") == 0
    assert abs(actions.present_pose(rig).pose_rotvecs[0, JOINT["jaw"]]).max() < 1e-4
    assert value_at(rig, 11, "browInnerUp") == brows > 0


def test_a_later_take_keeps_the_head_and_the_speech_before_it():
    scene = bpy.context.scene
    scene.render.fps = 20
    _, rig, _ = import_file("speaker.npz")
    before = actions.present_pose(rig).pose_rotvecs[0, JOINT["head"]]
    bpy.ops.bodycast.load_face(filepath=CUES)
    scene.frame_set(6)
    bpy.ops.bodycast.load_face(filepath=TAKE, at_current_frame=True)
    assert scene.frame_end == 46
    assert [value_at(rig, frame, "viseme_aa") for frame in (4, 6)] == pytest.approx([1, 0])
    turns = actions.played_motion(rig, [5, 6], 20).pose_rotvecs[:, JOINT["head"]]
    np.testing.assert_allclose(turns, [before, (-0.18, 0, 0)], atol=1e-4)


@pytest.mark.parametrize("is_pushed_down", [False, True])
def test_a_take_at_the_current_frame_leaves_the_heads_other_keys(is_pushed_down):
    scene, neck_and_head = bpy.context.scene, [JOINT["neck"], JOINT["head"]]
    scene.render.fps = 20
    _, rig, _ = import_file("speaker.npz")
    for frame, angle in ((-9, 0.5), (3, 0.1), (70, -0.4), (300, 0.2)):  # also beyond the scene's
        rig.pose.bones["head"].rotation_quaternion = np.cos(angle), 0, np.sin(angle), 0
        rig.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=frame)
    if is_pushed_down:
        playing = rig.animation_data
        playing.nla_tracks.new().strips.new("looks", -9, playing.action)
        playing.action = None
    others = [-9, 0, 10, 52, 70, 200, 300]
    before = actions.played_motion(rig, others, 20).pose_rotvecs
    scene.frame_set(11)
    bpy.ops.bodycast.load_face(filepath=TAKE, at_current_frame=True)
    after = actions.played_motion(rig, [11, 51, *others], 20).pose_rotvecs
    np.testing.assert_allclose(after[:2, neck_and_head, 0].sum(1), -0.3, 1e-3)
    np.testing.assert_allclose(after[2:, :22], before[:, :22], atol=1e-4)


@pytest.mark.parametrize("frame", [5, 30])  # then the line ends just before the take's last key
def test_a_take_goes_on_after_a_line_that_is_put_into_it(frame):
    bpy.context.scene.render.fps = 20
    _, rig, _ = import_file("speaker.npz")
    bpy.ops.bodycast.load_face(filepath=TAKE)
    bpy.context.scene.frame_set(frame)
    bpy.ops.bodycast.load_face(filepath=CUES, at_current_frame=True)
    jaw = faces.played_face(rig, [frame - 1, frame, frame + 10, frame + 11])["jawOpen"]
    np.testing.assert_allclose(jaw, [0.6, 0, 0, 0.6], atol=1e-6)


def test_a_line_goes_before_a_later_one_and_leaves_it_whole():
    scene = bpy.context.scene
    scene.render.fps = 20
    _, rig, _ = import_file("speaker.npz")
    for frame in (31, 1):
        scene.frame_set(frame)
        bpy.ops.bodycast.load_face(filepath=CUES, at_current_frame=True)
    assert scene.frame_end == 41
    said = module("scene.faces").played_face(rig, range(1, 42))["viseme_aa"]
    assert said[3] == pytest.approx(1) and not said[11:30].any()
    np.testing.assert_allclose(said[30:], said[:11], atol=1e-6)


def test_a_duplicate_and_an_appended_person_follow_their_own_sliders(tmp_path, capfd):
    _, rig, _ = import_file("speaker.npz")
    for child in rig.children:
        child.select_set(True)
    bpy.ops.object.duplicate()
    twin = bpy.context.active_object
    keys_of(rig)["jawOpen"].value, keys_of(twin)["jawOpen"].value = 0.25, 0.75
    assert [value_at(each, 1, "jawOpen", "face teeth") for each in (rig, twin)] == [0.25, 0.75]
    bpy.data.libraries.write(file := str(tmp_path / "twin.blend"), {twin, *twin.children})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(file) as (stored, loaded):
        loaded.objects = stored.objects
    for each in loaded.objects:
        bpy.context.scene.collection.objects.link(each)
    (twin,) = rigs()
    keys_of(twin)["jawOpen"].value = 0.5
    assert value_at(twin, 1, "jawOpen", "face teeth") == 0.5
    assert "loopback" not in "".join(capfd.readouterr())


def test_a_motion_brings_its_face():
    _, rig, _ = import_file("speaker.npz")
    walk = read_motion(INPUTS / "walk.npz")
    walk = replace(walk, face={"jawOpen": np.linspace(0, 1, len(walk))})
    module("animation.posing").play(bpy.context.scene, rig, walk, "walk")
    assert value_at(rig, len(walk), "jawOpen", "face teeth") == 1


def test_a_bad_file_or_a_body_without_the_shapes_changes_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("Once upon a time")
    import_file("speaker.npz")
    with pytest.raises(RuntimeError, match="neither Live Link"):
        bpy.ops.bodycast.load_face(filepath=str(tmp_path / "notes.txt"))
    import_file("layered smplx.npz")
    with pytest.raises(RuntimeError, match="only the open body"):
        bpy.ops.bodycast.load_face(filepath=CUES)
    assert not bpy.data.actions and "load_face" not in drawn(panels.BODYCAST_PT_speech)
