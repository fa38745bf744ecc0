"""`bodycast export --for` and BVH, read back by a glTF player, assimp and Khronos's validator."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

import bodycast
from bodycast.photo import decode, encode_png
from bodycast_core.body.model import pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT, JOINT_NAMES
from bodycast_core.errors import BodycastError
from bodycast_core.export.bvh import write_bvh
from bodycast_core.export.skeleton import RestPose
from bodycast_core.motion import Motion, read_motion
from bodycast_core.motion.bone_names import MIXAMO_NAMES
from bodycast_core.motion.bvh import read_bvh
from bodycast_core.motion.stances import a_pose
from bodycast_core.result_file import write_result
from export.test_files import MORPH_CURVE, assert_stands, run, validate, walking
from gltf_player import Gltf
from made_characters import CARD_ALPHA, CARDS, NORMAL, least_girth
from made_faces import HI, cues_text, with_face_rig
from made_motions import write_walk
from made_results import made_result, with_correctives
from made_tracks import filmed, made_motion

PARTS = ["body", "top", "skirt", "shoes", "hair"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, character):
    folder = tmp_path_factory.mktemp("Zoë's 写真")
    write_result(character, folder / "result.npz")
    write_walk(folder / "stroll.npz")
    (folder / "hi.tsv").write_text(cues_text(HI))
    return folder


def through_assimp(fbx):
    if not shutil.which("assimp"):
        pytest.skip("needs the assimp command, from Debian's assimp-utils")
    converted = fbx.with_name(f"{fbx.stem} by assimp.glb")
    subprocess.run(["assimp", "export", fbx, converted, "-fglb2"], check=True, capture_output=True)
    return converted


def assert_walks(path, name, character, folder, unit=1, clip="stroll"):
    """The body is where the forward pass puts it in frame 7, but for being bound anew."""
    avatar = character.avatar
    neutral = replace(avatar, params=replace(avatar.params, expression=np.zeros(0)))
    expected = walking(neutral, folder, 7, 10, "stroll")[
        avatar.model.faces[avatar.shown_faces(avatar.parts[0])]
    ]
    gltf = Gltf(path, name)
    errors = np.linalg.norm(unit * gltf.vertices(0.7, clip)[gltf.faces] - expected, axis=-1)
    assert np.median(errors) < 1e-4 and errors.max() < 0.03


def test_godot_and_the_web_get_their_bones_and_several_clips(folder, character):
    godot, web = folder / "my hero.glb", folder / "web.glb"
    clips = folder / "stroll.npz", "idle", "idle"
    assert run("animate", folder, *clips, "--for", "godot", "--fps", 10, "-o", godot) == 0
    bodycast.animate(character, [folder / "stroll.npz", "walk"], web, engine="web", fps=10)
    for path in (godot, web):
        assert_walks(path, "body", character, folder)
        assert list(Gltf(path).meshes) == PARTS and "JOINTS_1" not in str(Gltf(path).json)
    gltf = Gltf(godot)
    assert [each["name"] for each in gltf.json["animations"]] == ["stroll", "idle", "idle_2"]
    assert [each["name"] for each in gltf.json["materials"]] == [f"my_hero_{n}" for n in PARTS]
    assert [each.get("alphaMode") for each in gltf.json["materials"]] == [None] * 4 + ["MASK"]
    assert gltf.parents["Hips"] == "Root" and "weights" not in str(gltf.json["animations"])
    root, hips = (gltf.places(1.1, "stroll")[name][:3, 3] for name in ("Root", "Hips"))
    assert root[1] == 0 and np.linalg.norm(root) > 0.3 and abs(hips - root)[::2].max() < 0.06
    assert not gltf.places(2, "idle")["Root"][:3, 3].any()
    assert Gltf(web).parents["Hips"] == Gltf(web).parents["hair"] == "Armature"
    assert validate(godot) == []
    # TalkingHead looks for the meshes under the armature's node.
    assert {each["code"] for each in validate(web)} == {"NODE_SKINNED_MESH_NON_ROOT"}

    looped = bodycast.animate(
        character, "walk", godot, engine="godot", loop=1, in_place=True, fps=10
    )
    assert not Gltf(looped).places(2, "walk-loop")["Root"][:3, 3].any()


def test_root_motion_and_leaving_the_morphs_out_need_no_preset(folder, character):
    path = folder / "rooted.glb"
    options = "--root-motion", "--no-morphs", "--fps", 10
    assert run("export", folder, "--motion", folder / "stroll.npz", *options, "-o", path) == 0
    gltf, avatar = Gltf(path), character.avatar
    assert gltf.parents["pelvis"] == "Root" and "targets" not in gltf.primitive
    expected = walking(avatar, folder, 7, 10, "stroll")[
        avatar.model.faces[avatar.shown_faces(avatar.parts[0])]
    ]
    assert abs(gltf.vertices(0.7)[gltf.faces] - expected).max() < 1e-4  # with its expression


@pytest.mark.parametrize("joint", ["left_wrist", "left_elbow"])
def test_forearms_keep_their_girth_when_the_hand_turns(character, joint, tmp_path):
    poses = np.tile(a_pose(), (2, 1, 1))
    poses[:, JOINT["left_elbow"]], poses[1, JOINT[joint]] = 0, (-np.radians(130), 0, 0)
    turning = Motion(poses, np.tile([0, 0.9, 0], (2, 1)), 30)

    def thinnest(elbow, wrist, **options):
        gltf = Gltf(
            bodycast.animate(character, turning, tmp_path / "a.glb", adapt=False, **options)
        )
        return least_girth(
            [gltf.vertices(seconds) for seconds in (0, 1 / 30)],
            [[gltf.places(t)[name][:3, 3] for name in (elbow, wrist)] for t in (0, 1 / 30)],
        )

    assert thinnest("left_elbow", "left_wrist") < 0.5
    assert thinnest("LeftForeArm", "LeftHand", engine="web") > 0.88


def test_unity_gets_a_t_pose_textures_beside_it_lods_and_speech(folder, character):
    fbx = folder / "unity" / "my hero.fbx"
    arguments = "--for", "unity", "--lods", 2, "--fps", 10, "--face", folder / "hi.tsv"
    assert run("animate", folder, folder / "stroll.npz", *arguments, "-o", fbx) == 0
    files = fbx.parent.glob("Textures/*")
    maps = {each.name: np.array(Image.open(each).convert("RGBA")) for each in files}
    kinds = "albedo", "metallic_smoothness", "normals", "opacity", "roughness"
    assert sorted(maps) == [f"my_hero_{kind}.png" for kind in kinds]
    assert (maps["my_hero_normals.png"][..., :3] == NORMAL).all()
    assert (maps["my_hero_metallic_smoothness.png"] == (0, 0, 0, 255 - 180)).all()
    assert (maps["my_hero_opacity.png"][-1] == CARD_ALPHA).all()
    assert (
        b"PNG\r\n" not in fbx.read_bytes() and b"Textures/my_hero_albedo.png" in fbx.read_bytes()
    )

    converted = through_assimp(fbx)
    gltf = Gltf(converted, "body_LOD0")
    assert sorted(gltf.meshes) == sorted(f"{name}_LOD{k}" for name in PARTS for k in (0, 1))
    assert len(Gltf(converted, "body_LOD1").faces) == pytest.approx(len(gltf.faces) / 2, abs=3)
    assert len(Gltf(converted, "hair_LOD1").faces) <= len(Gltf(converted, "hair_LOD0").faces) / 2
    surface = gltf.json["materials"][gltf.primitive["material"]]["pbrMetallicRoughness"]
    assert surface.get("baseColorFactor", [1] * 4) == [1] * 4  # which would darken the skin
    places = gltf.places()
    reach = (places["LeftMiddleDistal"] - places["LeftUpperArm"])[:3, 3]
    assert reach[0] > 50 and abs(reach[1:]).max() < 1
    assert gltf.parents["LeftLittleIntermediate"] == "LeftLittleProximal"
    assert 0 < fbx.read_bytes().count(MORPH_CURVE) < 67


def test_unreal_gets_the_mannequin_green_down_normals_and_a_take_for_each_clip(folder, character):
    fbx = folder / "unreal" / "hero.fbx"
    clips = [folder / "stroll.npz", "walk"]
    bodycast.animate(character, clips, fbx, engine="unreal", fps=10, end=1.2, lods=2)
    normals = decode((fbx.parent / "Textures" / "hero_normals.png").read_bytes())
    assert (normals == (NORMAL[0], 255 - NORMAL[1], NORMAL[2])).all()
    assert fbx.read_bytes().count(b"LodGroup") == len(PARTS)
    converted = through_assimp(fbx)
    gltf = Gltf(converted, "body_LOD0")
    chains = (
        "root pelvis spine_01 spine_02 spine_03 spine_04 spine_05 neck_01 neck_02 head",
        "spine_05 clavicle_l upperarm_l lowerarm_l hand_l index_metacarpal_l index_01_l",
        "pelvis thigh_r calf_r foot_r ball_r",
        "hand_r thumb_01_r",
        *(
            f"{limb}_l {limb}_twist_0{n}_l"
            for limb in ("upperarm", "lowerarm", "thigh", "calf")
            for n in (1, 2)
        ),
        "root ik_hand_root ik_hand_gun ik_hand_l",
        "root ik_foot_root ik_foot_r",
    )
    for names in map(str.split, chains):
        assert [gltf.parents[name] for name in names[1:]] == names[:-1]
    assert sorted(each["name"] for each in gltf.json["animations"]) == ["stroll", "walk"]
    assert MORPH_CURVE not in fbx.read_bytes()  # the face stays free during the clips
    (group,) = (node for node in gltf.nodes if node["name"] == "top")
    assert [gltf.nodes[k]["name"] for k in group["children"]] == ["top_LOD0", "top_LOD1"]
    assert_walks(converted, "body_LOD0", character, folder, 0.01)
    assert abs(gltf.vertices() - gltf.attribute("POSITION")).max() < 0.01  # centimetres
    assert np.linalg.norm(gltf.places(1.1, "stroll")["root"][:3, 3]) > 30


def test_a_crowd_is_one_small_mesh_even_with_a_picture_of_noise(folder, character):
    noise = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
    noisy = replace(character, avatar=replace(character.avatar, albedo_png=encode_png(noise)))
    path = bodycast.animate(noisy, ["walk", "idle"], folder / "crowd.glb", engine="crowd")
    gltf = Gltf(path)
    assert [len(gltf.json[key]) for key in ("meshes", "materials", "images")] == [1, 1, 1]
    assert len(gltf.mesh["primitives"]) == 1 and "targets" not in gltf.primitive
    assert 2900 < len(gltf.faces) <= 3000 and path.stat().st_size < 10**6
    height = np.ptp(character.avatar.body.bind_vertices[:, 1])
    assert_stands(gltf.vertices(0.5, "walk"), height, "crowd", walks=True)
    assert validate(path) == []


def test_gltf_holds_lods_that_a_plain_reader_does_not_draw(folder, character):
    path = bodycast.save_as(character, folder / "lods.glb", engine="godot", lods=3, morphs=False)
    gltf = Gltf(path, "hair_LOD0")
    drawn = [*gltf.parents, *(gltf.nodes[k]["name"] for k in gltf.json["scenes"][0]["nodes"])]
    assert sorted(name for name in drawn if "LOD" in name) == sorted(f"{n}_LOD0" for n in PARTS)
    lighter = [
        gltf.nodes[k]["name"] for k in gltf.nodes[gltf.mesh_node]["extensions"]["MSFT_lod"]["ids"]
    ]
    counts = [len(Gltf(path, name).faces) for name in lighter]
    assert counts == pytest.approx([(len(gltf.faces) - CARDS) / k for k in (2, 4)], abs=12)
    assert gltf.json["materials"][gltf.primitive["material"]]["alphaMode"] == "MASK"
    assert len(gltf.json["images"]) == 3 and validate(path) == []


def test_a_preset_holds_a_pose_as_a_clip(folder, character):
    pose = Motion.still(a_pose(), np.array([0, 0.9, 0]))
    gltf = Gltf(bodycast.animate(character, pose, folder / "pose.glb", engine="godot"))
    resting, posed = (each["LeftHand"][1, 3] for each in (gltf.places(), gltf.places(0)))
    assert posed < resting - 0.2 and validate(folder / "pose.glb") == []


def test_a_budget_that_the_whole_avatar_fits_keeps_its_hair_cards(folder, character):
    name = "portrait-of-a-person-with-a-name-as-long-as-a-stock-photo-has-2.glb"
    path = bodycast.save_as(
        character, folder / name, engine="godot", triangles=10**5, morphs=False
    )
    gltf = Gltf(path, "hair")
    assert len(gltf.faces) == len(character.avatar.parts[-1].faces)
    assert gltf.json["materials"][gltf.primitive["material"]]["name"].endswith("photo_has_2_hair")


def test_the_upper_teeth_have_no_gaps_at_5k_triangles(tmp_path):
    def front_teeth(**options):
        """The pixels of 0.2 mm that the upper crowns cover, within 2 cm of their middle."""
        gltf = Gltf(
            bodycast.save_as(speaker, tmp_path / "a.glb", engine="godot", **options), "teeth"
        )
        names = np.array([gltf.nodes[k]["name"] for k in gltf.json["skins"][0]["joints"]])
        is_upper = names[gltf.attribute("JOINTS_0")[:, 0]] == "Head"
        triangles = gltf.vertices()[gltf.faces[is_upper[gltf.faces].all(1)]]
        picture = Image.new("1", (200, 10_000))
        for corners in triangles[triangles[..., 2].min(1) > triangles[..., 2].max() - 0.016]:
            ImageDraw.Draw(picture).polygon((5000 * corners[:, :2] + (100, 0)).ravel().tolist(), 1)
        return np.array(picture)

    speaker = with_face_rig(made_result())
    whole, light = front_teeth(), front_teeth(triangles=5000, morphs=False)
    crowns = np.flatnonzero(whole.any(1))[0] + np.arange(40)
    assert whole[crowns].mean() > 0.5 and light[crowns][whole[crowns]].mean() > 0.9


def test_speech_plays_on_the_photos_pose(folder):
    path = folder / "hi.glb"
    assert run("animate", folder, folder / "hi.tsv", "-o", path) == 0
    gltf = Gltf(path)
    moved = np.linalg.norm(gltf.vertices(0.2, "hi") - gltf.vertices(0, "hi"), axis=1)
    assert 0.005 < moved.max() < 0.04 and np.median(moved) == 0


@settings(max_examples=10)
@given(st.integers(0, 2**16))
def test_any_motion_comes_back_from_bvh(character, tmp_path_factory, seed):
    random, model = np.random.default_rng(seed), character.model.with_vertices(np.arange(1))
    poses = random.normal(0, 1.2, (4, 55, 3))
    poses[3, JOINT["left_hip"]] = Rotation.from_euler("ZXY", (20, 90, 50), True).as_rotvec()
    motion, path = (
        Motion(poses, random.normal(0, 2, (4, 3)), 29.97),
        tmp_path_factory.getbasetemp() / "a.bvh",
    )
    write_bvh(path, RestPose(model.joint_template, model.bind_rotations), motion)
    clip = read_bvh(path)
    shift = motion.translation[3] - model.joint_template[0]
    params = replace(character.params, pose_rotvecs=poses[3], translation=shift, shape=np.zeros(0))
    for name, joint in zip(JOINT_NAMES, pose_body(model, params).joints, strict=True):
        if "jaw" not in name and "eye" not in name:
            np.testing.assert_allclose(
                clip.heads[clip.bones.index(MIXAMO_NAMES[name]), 3], 100 * joint, atol=0.01
            )
    assert clip.fps == pytest.approx(29.97, abs=1e-3)


def test_a_bvh_plays_for_assimp_and_loads_again(folder, character):
    path = folder / "stroll.bvh"
    assert run("export", folder, "--motion", folder / "stroll.npz", "--no-adapt", "-o", path) == 0
    again, stroll = read_motion(path), read_motion(folder / "stroll.npz")
    assert abs(again.pose_rotvecs[0, :12] - stroll.pose_rotvecs[0, :12]).max() < 0.15
    clip, gltf = read_bvh(path), Gltf(through_assimp(path))
    assert (
        abs(
            gltf.places(0.5)["LeftHand"][:3, 3] - clip.heads[clip.bones.index("LeftHand"), 15]
        ).max()
        < 0.1
    )


def test_a_track_becomes_a_bvh_of_its_own_person(tmp_path):
    track = filmed(made_motion("walk", 20, fps=10)).tracked(height=1.9)
    saved, path = bodycast.save(track, tmp_path / "dance"), tmp_path / "dance.bvh"
    assert run("export", saved, "-o", path, "--fps", 10, "--no-adapt") == 0
    clip = read_bvh(path)
    wrists, hips = (clip.heads[clip.bones.index(name)] / 100 for name in ("LeftHand", "Hips"))
    reach = track.joints_camera[:, JOINT["left_wrist"]] - track.joints_camera[:, 0]
    np.testing.assert_allclose(
        np.linalg.norm(wrists - hips, axis=1), np.linalg.norm(reach, axis=1), atol=0.01
    )
    assert np.linalg.norm(hips[-1] - hips[0]) == pytest.approx(
        np.linalg.norm(track.pelvis[-1] - track.pelvis[0]), abs=0.02
    )
    with pytest.raises(BodycastError, match="has no person"):
        bodycast.save_as(saved, tmp_path / "dance.glb")


def test_a_body_with_correctives_has_them_in_each_clip_and_not_in_a_vrm(folder):
    result = made_result(3, with_correctives(open_body()))
    path = bodycast.animate(result, ["idle", folder / "stroll.npz"], folder / "both.glb", fps=10)
    gltf, expected = Gltf(path), walking(result, folder, 7, 10, "stroll")[result.model.faces]
    assert abs(gltf.vertices(0.7, "stroll")[gltf.faces] - expected).max() < 2.5e-3  # of noise
    vrm = bodycast.save_as(result, folder / "bare.vrm")
    assert Gltf(vrm).mesh["extras"]["targetNames"] == list(result.model.expression_names)
    assert validate(path, vrm) == []


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.glb", {"engine": "unreal"}, "unreal preset writes .fbx"),
        ("a.fbx", {"engine": "source"}, "must be unity or unreal"),
        ("a.fbx", {"engine": "unity", "mixamo_names": True}, "names its own bones"),
        ("a.fbx", {"lods": 9}, "from 1 to 6"),
        ("a.usdz", {"motion": ["walk", "idle"]}, "several clips are for glTF and FBX"),
        ("a.glb", {"motion": ["walk", "idle"], "face": "a.csv"}, "goes with one motion"),
        ("a.vrm", {"motion": "walk"}, "holds no clip"),
        ("a.vrm", {"part": "scan"}, "A scan has no rig"),
        ("a.glb", {"vrm_sharing": True}, "for .vrm files"),
    ],
)
def test_what_does_not_go_together_is_refused(character, tmp_path, name, options, message):
    with pytest.raises(BodycastError, match=message):
        bodycast.save_as(character, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
