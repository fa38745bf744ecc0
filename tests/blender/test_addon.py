"""Builds the zip, and runs the tests in inside/ on it in each clean Blender environment."""

import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bodycast.photo import encode_png
from bodycast_core.body.keypoints import BODY_NAMES, KEYPOINT_COUNT
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.result_file import write_result
from bodycast_core.smplx_file import load_smplx
from made_backend import local_sources, write_backend
from made_faces import HI, cues_text, take_text, with_face_rig
from made_lighting import lit_scan
from made_motions import write_walk
from made_outfits import with_outfit
from made_results import made_result, with_correctives
from made_scans import body_maps, with_scan
from made_videos import write_standing
from smplx_stand_in import write_stand_in

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ENVIRONMENTS = runpy.run_path(str(ROOT / "scripts" / "make_blender_envs.py"))["FOLDERS"]


def build(folder):
    subprocess.run([sys.executable, ROOT / "build_addon.py", "-o", folder], check=True)
    return next(folder.glob("bodycast-*.zip"))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, example_photo):
    """What the tests inside Blender cannot make without the backend's packages."""
    folder = tmp_path_factory.mktemp("inputs")
    build(folder)
    shutil.copy(example_photo, folder / "person.jpg")
    Image.new("RGB", (300, 400), "grey").save(folder / "nobody.png")
    sideways, exif = Image.new("RGB", (400, 200), "blue"), Image.Exif()
    sideways.paste("red", (0, 0, 200, 200))
    exif[0x0112] = 6  # the left half is the top
    sideways.save(folder / "sideways.jpg", exif=exif)
    write_stand_in(folder / "smplx.npz")
    write_walk(folder / "walk.npz")
    write_result(with_face_rig(_undetectable(made_result())), folder / "speaker.npz")
    (folder / "hi.tsv").write_text(cues_text(HI))
    (folder / "take.csv").write_text(take_text(121, JawOpen=0.6, EyeBlinkLeft=1, HeadPitch=0.3))
    write_standing(folder / "standing.mp4", example_photo, 21, 6)
    write_standing(folder / "empty.mp4", folder / "nobody.png", 2)
    write_backend(folder / "small_backend")
    (folder / "sources.json").write_text(json.dumps(local_sources(folder / "sources")))

    avatar = made_result(avatar=True)
    write_result(avatar, folder / "avatar.npz")
    write_result(made_result(1, with_correctives(open_body())), folder / "correctives.npz")
    view = avatar.camera.camera_from_world.copy()
    view[:3, :3] = rotvecs_to_matrices(np.array([0.2, -0.1, 0.15])) @ view[:3, :3]
    intrinsics = np.array([[420, 0, 170], [0, 390, 185], [0, 0, 1.0]])
    odd = replace(
        avatar,
        avatar=None,
        camera=replace(avatar.camera, intrinsics=intrinsics, camera_from_world=view),
        params=replace(avatar.params, shape=np.array([13.0, -7, 0, -12]), expression=-np.ones(3)),
    )
    write_result(odd, folder / "odd.npz")
    scanned = replace(made_result(), camera=odd.camera)
    write_result(with_scan(scanned), folder / "scan.npz")
    write_result(_undetectable(avatar), folder / "undetectable.npz")
    write_result(lit_scan(_undetectable(avatar)), folder / "lit.npz")
    pinned = _undetectable(made_result(model=open_body().with_components(8, 12)))
    write_result(with_outfit(pinned), folder / "layered.npz")
    write_result(with_outfit(pinned, columns=40), folder / "layered finer.npz")
    write_result(with_outfit(made_result(4, pinned.model)), folder / "layered other.npz")
    smplx = made_result(2, load_smplx(folder / "smplx.npz", "neutral"))
    write_result(with_outfit(smplx), folder / "layered smplx.npz")
    return folder


def _undetectable(result):
    """As from given keypoints and a mask, on a photo in which no detector finds a person."""
    found = np.zeros((KEYPOINT_COUNT, 3))
    pixels = project(result.joints_camera, result.camera.intrinsics)
    for name in {*BODY_NAMES} & {*JOINT}:
        found[BODY_NAMES.index(name)] = *pixels[JOINT[name]], 1
    mask_png = encode_png(body_maps(result).mask)
    return replace(result, avatar=None, found_keypoints=found, mask_png=mask_png)


@pytest.mark.parametrize("blender", ENVIRONMENTS)
def test_inside_blender(blender, request, tmp_path):
    python = ENVIRONMENTS[blender] / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        pytest.skip(
            f"needs {ENVIRONMENTS[blender].name}, which scripts/make_blender_envs.py makes"
        )
    variables = os.environ | {
        "BODYCAST_BACKEND": sysconfig.get_path("scripts"),
        "BODYCAST_TEST_INPUTS": str(request.getfixturevalue("inputs")),
        "BLENDER_USER_RESOURCES": str(tmp_path),
    }
    command = [python, "-I", "-m", "pytest", HERE / "inside", f"--basetemp={tmp_path / 'tmp'}"]
    command += shlex.split(os.environ.get("PYTEST_INSIDE", ""))  # such as "-k import"
    run = subprocess.run(command, env=variables, cwd=tmp_path, timeout=900)
    assert run.returncode == 0, "see the captured output"


def test_the_zip_is_pure_and_reproducible(tmp_path):
    first = build(tmp_path / "first")
    assert first.read_bytes() == build(tmp_path / "second").read_bytes()
    with zipfile.ZipFile(first) as archive:
        wheels = [name for name in archive.namelist() if name.endswith(".whl")]
        assert len(wheels) == 4
        backend = zipfile.ZipFile(archive.open(next(w for w in wheels if "payload" in w)))
        weights = [path.relative_to(ROOT / "backend") for path in ROOT.glob("backend/**/data/*")]
        assert weights and {path.as_posix() for path in weights} <= set(backend.namelist())
        for name in wheels:
            assert name.endswith("-py3-none-any.whl")
            contents = zipfile.ZipFile(archive.open(name)).namelist()
            assert not [path for path in contents if path.endswith((".so", ".pyd", ".pyc"))]


def test_the_scene_builders_need_no_msgpack_and_register_nothing():
    code = (
        "import sys, bpy, blender_addon.scene.bodies, blender_addon.scene.cameras;"
        "assert 'msgpack' not in sys.modules and not dir(bpy.ops.bodycast)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
