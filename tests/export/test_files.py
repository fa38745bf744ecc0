"""`bodycast animate` and `bodycast export`, read back by other people's programs."""

import json
import os
import pickle
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import bodycast
from bodycast.cli import main
from bodycast.photo import decode, encode_png
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.motion import BodyProportions, Motion, place, read_motion, resample
from bodycast_core.motion.stances import a_pose
from bodycast_core.result_file import write_result
from bodycast_core.smplx_file import load_smplx
from chromium import NODE_MODULES
from export.test_interruptions import on_small_disk
from gltf_player import Gltf, own_matrix
from made_motions import write_walk
from made_outfits import COLOURS, with_outfit
from made_results import made_result, with_correctives
from made_scans import with_scan
from smplx_stand_in import write_stand_in

INSIDE = Path(__file__).resolve().parents[1] / "blender" / "inside"
assert_stands = runpy.run_path(str(INSIDE / "standing.py"))["assert_stands"]
MORPH_CURVE = b"d|DeformPercent"  # in an FBX; assimp converts none
TILT = np.array([0.4, -0.3, 0.75**0.5])  # of the avatar's normal map, everywhere


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Zoë's 写真")
    write_walk(folder / "walk.npz")
    return folder


@pytest.fixture(scope="module")
def dressed(folder):
    result = made_result(model=open_body().with_components(8, 12), avatar=True)
    tilted = encode_png(np.full((64, 64, 3), np.rint(127.5 * (TILT + 1)), np.uint8))
    result = replace(result, avatar=replace(result.avatar, normal_png=tilted))
    write_result(result, folder / "result.npz")
    return result


@pytest.fixture(scope="module")
def smplx_body(folder):
    return made_result(2, load_smplx(write_stand_in(folder / "SMPLX_NEUTRAL.npz"), "neutral"))


def walking(person, folder, frame, fps=30, clip="walk"):
    """The vertices that the core's forward pass gives."""
    rest = pose_body(person.model, replace(person.params, pose_rotvecs=np.zeros((55, 3))))
    figure = BodyProportions.of(rest.bind_vertices, rest.bind_joints, person.model.bind_rotations)
    walk = place(resample(read_motion(folder / f"{clip}.npz"), fps), figure)
    shift = walk.translation[frame] - rest.bind_joints[0]
    params = replace(person.params, pose_rotvecs=walk.pose_rotvecs[frame], translation=shift)
    return pose_body(person.model, params).vertices


def corner_error_mm(gltf, seconds, vertices, faces):
    return 1000 * abs(gltf.vertices(seconds)[gltf.faces] - vertices[faces]).max()


def run(*arguments):
    return main([str(argument) for argument in arguments])


def validate(*files):
    """Errors and warnings."""
    if not (NODE_MODULES / "gltf-validator").exists():
        pytest.skip("needs `npm install --prefix .venv-node gltf-validator`")
    command = ["node", Path(__file__).with_name("validate_gltf.js"), *files]
    variables = os.environ | {"NODE_PATH": str(NODE_MODULES)}
    findings = json.loads(subprocess.check_output(command, env=variables))
    assert len(findings) == len(files)
    return [message for messages in findings.values() for message in messages]


def test_gltf_plays_the_walk_with_its_correctives_and_is_valid(folder, dressed, smplx_body):
    avatar, body, scan = (folder / f"{name}.GLB" for name in ("avatar", "smplx", "scan"))
    assert run("animate", folder, folder / "walk.npz", "-o", avatar, "--fps", 25) == 0
    bodycast.animate(smplx_body, folder / "walk.npz", body, fps=25)
    for path, person, limit_mm in ((avatar, dressed.avatar, 0.1), (body, smplx_body, 1)):
        for frame in (0, 19):
            expected = walking(person, folder, frame, 25)
            assert corner_error_mm(Gltf(path), frame / 25, expected, person.model.faces) < limit_mm
    assert Gltf(avatar).json["animations"][0]["name"] == "walk"
    assert Gltf(avatar).mesh["extras"]["targetNames"] == list(dressed.model.expression_names)
    bare = replace(smplx_body.model, corrective_basis=smplx_body.model.corrective_basis[:0])
    assert abs(walking(replace(smplx_body, model=bare), folder, 19, 25) - expected).max() > 3e-3

    still = bodycast.save_as(smplx_body, folder / "still.glb")
    assert corner_error_mm(Gltf(still), None, smplx_body.body.vertices, bare.faces) < 0.1
    bodycast.save_as(with_scan(made_result()), scan, part="scan")
    assert validate(avatar, body, still, scan) == []


def test_gltf_has_a_mesh_and_a_material_for_each_part_on_one_skin(folder, tmp_path):
    result = with_outfit(made_result(3, with_correctives(open_body())))
    avatar, path = result.avatar, bodycast.animate(result, folder / "walk.npz", tmp_path / "a.glb")
    assert list(Gltf(path).meshes) == list(COLOURS) and len(Gltf(path).json["skins"]) == 1
    expected = walking(avatar, folder, 19)
    for part in avatar.parts:
        gltf, faces = Gltf(path, part.name), avatar.model.faces[avatar.shown_faces(part)]
        assert corner_error_mm(gltf, 19 / 30, expected, faces) < 2.5  # correctives of noise
        material = gltf.json["materials"][gltf.primitive["material"]]
        assert material["name"] == part.name
        assert ("KHR_materials_sheen" in material["extensions"]) == bool(part.sheen)
        assert "metallicRoughnessTexture" in material["pbrMetallicRoughness"]
    assert len(Gltf(path, "body").faces) < len(result.model.faces) - 1000
    assert abs(Gltf(path, "shoes").attribute("POSITION")[:, 1].min()) < 1e-6
    assert validate(path) == []


def test_obj_and_ply_leave_out_hidden_faces_and_stand_on_the_soles(tmp_path):
    result, pose = with_outfit(made_result()), Motion.still(a_pose())
    for suffix in (".obj", ".ply"):
        found = trimesh.load(bodycast.animate(result, pose, tmp_path / f"a{suffix}"), force="mesh")
        assert len(found.faces) == result.avatar.is_shown.sum()
        assert abs(found.bounds[0, 1]) < 3e-3
    assert re.findall(r"^g (.*)", (tmp_path / "a.obj").read_text(), re.M) == list(COLOURS)
    assert "map_Pr a_roughness.png" in (tmp_path / "a.mtl").read_text()


def shading_normals(gltf, picture):
    """Where each triangle's middle is in the atlas, and the normal that an engine shows there."""
    normals, tangents, uv = (
        gltf.attribute(name)[gltf.faces].mean(1) for name in ("NORMAL", "TANGENT", "TEXCOORD_0")
    )
    columns, rows = (uv * len(picture)).astype(int).clip(0, len(picture) - 1).T
    tilt = picture[rows, columns] / 127.5 - 1
    frames = [tangents[:, :3], np.cross(normals, tangents[:, :3]) * tangents[:, 3:], normals]
    shown = np.einsum("fk,kfd->fd", tilt, frames)
    return uv, shown / np.linalg.norm(shown, axis=1, keepdims=True)


def test_a_light_mesh_is_shaded_as_the_heavy_one(folder, dressed):
    heavy, light = folder / "heavy.glb", folder / "light.glb"
    assert run("export", folder, "-o", heavy) == 0
    assert run("export", folder, "-o", light, "--triangles", "5k") == 0
    heavy, light = Gltf(heavy), Gltf(light)
    assert 4800 < len(light.faces) <= 5000
    distances, _ = KDTree(dressed.avatar.body.vertices).query(light.vertices())
    assert np.median(distances) < 0.005 and distances.max() < 0.03
    assert light.mesh["extras"]["targetNames"] == list(dressed.model.expression_names)
    reach = [
        abs(each.read(each.primitive["targets"][2]["POSITION"])).max() for each in (heavy, light)
    ]
    assert reach[1] == pytest.approx(reach[0], rel=0.3)

    texture = light.json["textures"][light.json["materials"][0]["normalTexture"]["index"]]
    baked = decode(light.view(light.json["images"][texture["source"]]["bufferView"]))
    heavy_uv, true_normals = shading_normals(heavy, decode(dressed.avatar.normal_png))
    light_uv, normals = shading_normals(light, baked)
    cosines = (normals * true_normals[KDTree(heavy_uv).query(light_uv)[1]]).sum(1)
    assert (
        np.degrees(np.arccos(np.median(cosines))) < 10
    )  # 30 without the tilt, 35 with green down
    assert [each for each in validate(folder / "light.glb") if each["severity"] == 0] == []


def test_assimp_reads_a_game_character(folder, dressed):
    if not shutil.which("assimp"):
        pytest.skip("needs the assimp command, from Debian's assimp-utils")
    fbx, converted = folder / "game.fbx", folder / "converted.glb"
    options = ("--game", "--mixamo-names", "--fps", 10)
    assert run("animate", folder, folder / "walk.npz", "-o", fbx, *options) == 0
    subprocess.run(["assimp", "export", fbx, converted, "-fglb2"], check=True, capture_output=True)
    gltf, model = Gltf(converted), dressed.avatar.model
    names = [node["name"] for node in gltf.nodes if node["name"].startswith("mixamorig:")]
    assert len(names) == 55 and names[0] == "mixamorig:Hips"
    assert len(gltf.primitive["targets"]) == 12
    assert len(gltf.json["images"]) == 2 and gltf.json["animations"][0]["name"] == "walk"
    assert MORPH_CURVE not in fbx.read_bytes()  # the face stays free during the clip
    for node in gltf.nodes:
        matrix = own_matrix(node)
        assert np.allclose(np.linalg.norm(matrix[:3, :3], axis=0), 1, atol=1e-4)
        assert node["name"] in names or np.allclose(matrix, np.eye(4), atol=1e-4)

    rest = pose_body(model, BodyParams.t_pose(dressed.params.shape)).vertices
    rest -= (0, rest[:, 1].min(), 0)
    assert abs(gltf.vertices() - gltf.attribute("POSITION")).max() < 0.01  # centimetres
    neutral = replace(dressed.avatar, params=replace(dressed.params, expression=np.zeros(0)))
    for seconds, expected in ((None, rest), (0.7, walking(neutral, folder, 7, 10))):
        errors = gltf.vertices(seconds)[gltf.faces] / 100 - expected[model.faces]
        errors = np.linalg.norm(errors, axis=-1)
        assert np.median(errors) < 1e-4 and errors.max() < 0.03  # it is bound anew


def test_obj_and_ply_hold_the_posed_surface(folder, dressed):
    avatar = dressed.avatar
    bodycast.save_as(folder / "result.npz", folder / "my #1.obj")
    found = trimesh.load(folder / "my #1.obj", process=False)
    assert abs(found.triangles - avatar.body.vertices[avatar.model.faces]).max() < 1e-5
    assert abs(found.visual.uv[found.faces] - avatar.model.uv[avatar.model.uv_faces]).max() < 1e-5
    assert found.visual.material.image.getpixel((0, 0)) == (200, 30, 30)

    other = made_result(5)
    found = trimesh.load(bodycast.animate(dressed, other, folder / "posed.ply"), process=False)
    posed = pose_body(avatar.model, replace(avatar.params, pose_rotvecs=other.params.pose_rotvecs))
    assert np.ptp(found.vertices - posed.vertices, axis=0).max() < 1e-5
    assert abs(found.vertices[:, 1].min()) < 3e-3
    assert (found.visual.vertex_colors[:, :3] == (200, 30, 30)).all()


def test_the_smplx_package_rebuilds_the_body_from_each_layout(folder, smplx_body):
    smplx, torch = pytest.importorskip("smplx"), pytest.importorskip("torch")

    def vertices(arguments, flat_hand_mean):
        file = str(folder / "SMPLX_NEUTRAL.npz")
        model = smplx.SMPLX(file, use_pca=False, flat_hand_mean=flat_hand_mean, num_betas=10)
        tensors = {
            key: torch.tensor(np.array(value), dtype=torch.float32)[-1:]
            for key, value in arguments.items()
            if key not in ("gender", "fps")
        }
        return model(**tensors).vertices[0].detach().numpy()

    pose = pickle.loads(bodycast.save_as(smplx_body, folder / "pose.pkl").read_bytes())
    assert np.shape(pose["body_pose"]) == (1, 63)
    assert abs(vertices(pose, False) - smplx_body.body.vertices).max() < 1e-4
    expected = walking(smplx_body, folder, -1)
    package = np.load(bodycast.animate(smplx_body, folder / "walk.npz", folder / "package.npz"))
    assert abs(vertices(package, True) - expected).max() < 1e-4

    amass = bodycast.animate(smplx_body, folder / "walk.npz", folder / "amass.npz", amass=True)
    clip = np.load(amass)
    assert clip["poses"].shape == (37, 165) and clip["mocap_frame_rate"] == 30
    z_up = dict(package) | {"global_orient": clip["poses"][:, :3], "transl": clip["trans"]}
    turned = Rotation.from_euler("x", 90, degrees=True).apply(expected)
    assert abs(vertices(z_up, True) - turned).max() < 1e-4
    poses = [read_motion(folder / name).pose_rotvecs for name in ("amass.npz", "package.npz")]
    np.testing.assert_allclose(*poses, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kept.npz", {}, "open body"),
        ("kept.obj", {"motion": "walk.npz"}, "holds one pose, not 37 frames"),
        ("kept.glb", {"motion": "pose.PKL"}, "is a pickle"),
        ("kept.glb", {"part": "scan"}, "has no scan"),
        ("kept.glb", {"triangles": 5}, "at least 1,000"),
        ("kept.glb", {"fps": float("nan")}, "frame rate"),
        ("kept.fbx", {"blender": "no such program"}, "Cannot start"),
        ("kept.fbx", {"blender": shutil.which("false")}, "stopped with status 1"),
        ("result.npz", {}, "is an input"),
    ],
)
def test_a_refusal_names_its_cause_and_loses_nothing(folder, dressed, name, options, message):
    path = folder / name
    if not path.exists():
        path.write_text("mine")
    before = path.read_bytes(), sorted(folder.iterdir())
    options = {key: folder / value if key == "motion" else value for key, value in options.items()}
    with pytest.raises(BodycastError, match=message):
        bodycast.save_as(folder, path, **options)
    assert (path.read_bytes(), sorted(folder.iterdir())) == before


def test_exit_statuses(folder):
    assert run("export", folder / "missing.npz", "-o", folder / "a.glb") == 1
    for wrong in (["-o", "a.stl"], ["-o", "a.obj", "--game"], ["-o", "a.fbx", "--triangles", "x"]):
        with pytest.raises(SystemExit, match="2"):
            run("export", folder, *wrong)


def test_an_objs_side_files_replace_nothing(dressed, tmp_path):
    mine = [tmp_path / "my_model.mtl", tmp_path / "my_model_albedo.png"]
    for file in mine:
        file.write_text("mine")
    green = encode_png(np.full((8, 8, 3), (0, 255, 0), np.uint8))
    other = replace(dressed, avatar=replace(dressed.avatar, albedo_png=green))
    first = bodycast.save_as(dressed, tmp_path / "my model.obj")
    second = bodycast.save_as(other, tmp_path / "my_model.obj")
    assert {file.read_bytes() for file in mine} == {b"mine"}
    for path, colour in ((first, (200, 30, 30)), (second, (0, 255, 0))):
        assert trimesh.load(path, process=False).visual.material.image.getpixel((0, 0)) == colour
    before = sorted(tmp_path.iterdir())
    bodycast.save_as(dressed, first)
    assert sorted(tmp_path.iterdir()) == before


FILLER = """
import json, os, pathlib, sys, tempfile
import bodycast
from bodycast_core.errors import BodycastError
result, disk, is_temporary, *suffixes = sys.argv[1:]
out = pathlib.Path(disk)
if is_temporary:
    tempfile.tempdir, out = disk, out.with_name("roomy")
    out.mkdir()
for suffix in suffixes:
    (path := out / f"a{suffix}").write_text("older")
    try:
        said = str(bodycast.save_as(result, path))
    except BodycastError as error:
        said = str(error)
    print(json.dumps([said, path.read_bytes() == b"older", os.listdir(out)]))
    path.unlink()
"""


@pytest.mark.parametrize(
    ("suffixes", "is_temporary"),
    [
        ((".usdz", ".usdc", ".usda", ".abc", ".fbx", ".glb", ".obj", ".ply"), False),
        ((".usdz",), True),
    ],
)
def test_a_full_disk_gives_a_plain_error_and_leaves_the_older_file(
    folder, dressed, suffixes, is_temporary, tmp_path
):
    disk = tmp_path / "disk"
    room = (folder / "result.npz").stat().st_size + 300_000 if is_temporary else 300_000
    arguments = [sys.executable, "-c", FILLER, folder, disk, "yes" * is_temporary, *suffixes]
    lines = subprocess.check_output([*on_small_disk(disk, room), *arguments]).splitlines()
    for suffix, (said, is_kept, names) in zip(suffixes, map(json.loads, lines), strict=True):
        assert is_kept and names == [f"a{suffix}"], suffix
        assert re.fullmatch(rf"Cannot write \S+a\{suffix}: .*(No space left|may be full).*", said)


def test_the_commands_own_writers_stand_the_person(folder, dressed, tmp_path):
    """The add-on's tests do the same for each format and option that Blender writes."""
    avatar = dressed.avatar
    t_pose = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).vertices
    height, pose = np.ptp(t_pose[:, 1]), Motion.still(a_pose())
    sitting = a_pose()
    sitting[[0, 1, 2, 4, 5], 0] = -0.4, -1.2, -1.2, 1.5, 1.5
    seated = bodycast.animate(dressed, Motion.still(sitting), tmp_path / "seated.glb")
    for suffix in (".obj", ".ply"):
        found = trimesh.load(bodycast.animate(dressed, pose, tmp_path / f"a{suffix}"))
        assert_stands(found.vertices, height, suffix)
    files = [
        bodycast.animate(dressed, pose, tmp_path / "still.glb"),
        bodycast.animate(dressed, folder / "walk.npz", tmp_path / "walk.glb"),
    ]
    script = Path(__file__).with_name("reimport_glb.py")
    subprocess.run([sys.executable, script, *files, seated], check=True, capture_output=True)
    for path in files:
        found = np.load(f"{path}.npz")
        for key in ("corners", "bound"):
            walks = key == "corners" and path.stem == "walk"
            assert_stands(found[key][:, [0, 2, 1]] * (1, 1, -1), height, (path.name, key), walks)
    assert_stands(np.load(f"{seated}.npz")["bound"][:, [0, 2, 1]] * (1, 1, -1), height, "seated")
    for seconds in (0, 0.3, 0.7):
        assert_stands(Gltf(files[1]).vertices(seconds), height, seconds, walks=True)


def test_a_game_character_without_a_clip_stands_for_assimp_too(folder, dressed, tmp_path):
    if not shutil.which("assimp"):
        pytest.skip("needs the assimp command, from Debian's assimp-utils")
    fbx, converted = tmp_path / "game.fbx", tmp_path / "converted.glb"
    assert run("export", folder, "-o", fbx, "--game") == 0
    assert os.fsencode(tmp_path) not in fbx.read_bytes()
    subprocess.run(["assimp", "export", fbx, converted, "-fglb2"], check=True, capture_output=True)
    gltf = Gltf(converted)
    t_pose = pose_body(dressed.model, BodyParams.t_pose(dressed.params.shape)).vertices
    for label, centimetres in (("nodes", gltf.vertices()), ("bound", gltf.attribute("POSITION"))):
        assert_stands(centimetres / 100, np.ptp(t_pose[:, 1]), label)


def test_an_amass_clip_has_a_rate_that_the_smplx_add_on_takes(folder, smplx_body, tmp_path):
    path = bodycast.animate(
        smplx_body, folder / "walk.npz", tmp_path / "a.npz", amass=True, fps=20
    )
    with np.load(path) as clip:
        assert clip["mocap_frame_rate"] == 30 and len(clip["poses"]) == 37


@pytest.mark.parametrize("amass", [False, True])
def test_our_own_parameters_of_someone_lying_read_back_lying(smplx_body, amass, tmp_path):
    pose = a_pose()
    pose[0] = np.pi / 2, 0, 0
    path = bodycast.animate(smplx_body, Motion.still(pose), tmp_path / "a.npz", amass=amass)
    np.testing.assert_allclose(read_motion(path).pose_rotvecs[0, 0], pose[0], atol=1e-4)
