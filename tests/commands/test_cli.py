import errno
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import bodycast
from bodycast.cli import main
from bodycast.fitting.config import load_config
from bodycast.geometry.raster import rasterize_mesh
from bodycast.photo import decode
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.records.scan import PICTURES
from made_results import write_keypoints
from smplx_stand_in import write_stand_in


def command(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def plain(example_photo):
    return bodycast.fit(example_photo, focal_mm=50)


def test_the_installed_command_makes_an_avatar_quietly(example_photo, tmp_path):
    arguments = ["avatar", example_photo, "-o", tmp_path, "--height", "1.81"]
    done = subprocess.run([sys.executable, "-m", "bodycast", *arguments], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    folder = tmp_path / "person"
    files = {"result.npz", "mask.png", "body.glb", "avatar.glb", "preview.jpg", "scan.glb"}
    files |= {"parsing.png", "avatar_albedo.png", "avatar_normals.png", "avatar_roughness.png"}
    files |= {f"{name}.png" for name in PICTURES}
    assert {each.name for each in folder.iterdir()} == files
    result = bodycast.load(folder / "result.npz")
    assert not result.scale_is_guess
    assert result.measurements.height == pytest.approx(1.81, abs=0.002)
    camera, mask = result.camera, decode(result.mask_png)[..., 0] > 127
    body = rasterize_mesh(
        result.vertices_camera, result.model.faces, camera.intrinsics, camera.image_size
    )
    assert (body.covered & mask).sum() / (body.covered | mask).sum() > 0.75


def test_help_loads_no_heavy_library():
    code = "import sys, bodycast.cli; assert not {'numpy', 'cv2', 'torch'} & set(sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


def test_the_api_keeps_its_functions_after_it_has_run(example_photo, tmp_path):
    result = bodycast.avatar(str(example_photo))
    assert result.scale_is_guess
    assert (bodycast.save(result, tmp_path / "a") / "avatar.glb").is_file()
    assert callable(bodycast.avatar)


def test_a_name_that_the_terminal_cannot_show_is_escaped(fixtures, tmp_path, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert main(["export", str(fixtures), "-o", str(tmp_path / "写é.glb")]) == 0
    assert b"\\u5199\xe9.glb" in terminal.buffer.getvalue()


def test_a_batch_carries_on_and_names_each_cause(example_photo, tmp_path, capsys):
    photos = tmp_path / "фото $HOME"
    photos.mkdir()
    shutil.copy(example_photo, photos / "me.JPG")
    Image.open(example_photo).transpose(Image.FLIP_LEFT_RIGHT).save(photos / "me.png")
    (photos / "broken.jpg").write_bytes(example_photo.read_bytes()[:3000])
    Image.new("RGB", (400, 300), "teal").save(photos / "empty.png")
    Image.open(example_photo).resize((45, 60), Image.LANCZOS).save(photos / "tiny.png")
    assert command("fit", photos, tmp_path / "gone.jpg", "-o", tmp_path / "out") == 1
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["me", "me-2"]
    said = capsys.readouterr()
    assert "the scale is a guess" in said.out
    broken, empty, tiny, gone = said.err.splitlines()
    assert "broken.jpg" in broken
    assert "No person" in empty
    assert "too small" in tiny
    assert "gone.jpg" in gone


@pytest.mark.parametrize("option", [("--height", "175"), ("--focal-mm", "nan"), ("--gender", "x")])
def test_wrong_usage_exits_with_2(option, example_photo, tmp_path):
    with pytest.raises(SystemExit) as stop:
        command("fit", example_photo, "-o", tmp_path, *option)
    assert stop.value.code == 2


def test_a_wrong_model_file_is_named_once(example_photo, tmp_path, capsys):
    assert command("fit", example_photo, "x.jpg", "-o", tmp_path, "--body", example_photo) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def save_turned(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.ROTATE_90).save(path, exif=exif, quality=95)


SAVERS = {
    "turned.jpg": save_turned,
    "cmyk.tif": lambda image, path: image.convert("CMYK").save(path),
    "grey16.png": lambda image, path: Image.fromarray(
        np.asarray(image.convert("L")).astype(np.uint16) * 257
    ).save(path),
    "alpha.webp": lambda image, path: image.convert("RGBA").save(path, lossless=True),
    "phone.heic": lambda image, path: pillow_heif.from_pillow(image).save(path, quality=90),
    "large.jpg": lambda image, path: image.resize((image.width * 5, image.height * 5)).save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_any_way_of_saving_gives_the_same_person(name, plain, example_photo, tmp_path):
    SAVERS[name](Image.open(example_photo), tmp_path / name)
    result = bodycast.fit(tmp_path / name, focal_mm=50)
    found, expected = (each.keypoints / each.camera.image_size[1] for each in (result, plain))
    assert np.linalg.norm(found - expected, axis=1).mean() < 0.005
    assert result.measurements.height == pytest.approx(plain.measurements.height, abs=0.03)


def test_the_camera_is_the_configs_then_the_users_then_exifs(example_photo, tmp_path):
    image, exif = Image.open(example_photo), Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 85
    image.save(tmp_path / "exif.jpg", exif=exif)
    Image.fromarray(np.asarray(image)).save(tmp_path / "bare.png")
    (tmp_path / "c.toml").write_text("camera.intrinsics = [1500, 1510, 300, 500]")
    (tmp_path / "d.toml").write_text("camera.estimate = false")
    for name, options, source, expected in [
        (
            "bare.png",
            {"config": tmp_path / "d.toml"},
            "default",
            intrinsics_from_focal_mm(50, *image.size),
        ),
        ("exif.jpg", {}, "exif", intrinsics_from_focal_mm(85, *image.size)),
        ("exif.jpg", {"focal_mm": 35}, "given", intrinsics_from_focal_mm(35, *image.size)),
        (
            "exif.jpg",
            {"config": tmp_path / "c.toml"},
            "given",
            [[1500, 0, 300], [0, 1510, 500], [0, 0, 1]],
        ),
    ]:
        result = bodycast.fit(tmp_path / name, **options)
        assert result.focal_source == source
        np.testing.assert_allclose(result.camera.intrinsics, expected)


def test_keypoints_of_a_resized_or_turned_copy_are_refused(plain, example_photo, tmp_path):
    turned = plain.camera.image_size - plain.keypoints
    for pixels, cause in ((plain.keypoints / 2, "50% of its size"), (turned, "turned copy")):
        with pytest.raises(bodycast.BodycastError, match=cause):
            bodycast.fit(example_photo, keypoints=write_keypoints(tmp_path / "k.json", pixels))


def test_masks_are_read_as_meant_or_refused(plain, example_photo, tmp_path):
    person, path = decode(plain.mask_png)[..., 0], tmp_path / "m.png"
    labels = (person > 0) * np.where(np.arange(len(person)) < 300, 13, 4)[:, None]
    nearly_opaque = np.dstack([person] * 3 + [np.full_like(person, 255)])
    nearly_opaque[0, 0, 3] = 254
    for pixels in (labels.astype(np.uint8), nearly_opaque):
        Image.fromarray(pixels).save(path)
        assert bodycast.fit(example_photo, mask=path).mask_png == plain.mask_png
    Image.fromarray(255 - person).save(path)
    with pytest.raises(bodycast.BodycastError, match="does not outline"):
        bodycast.fit(example_photo, mask=path)
    with pytest.raises(bodycast.BodycastError, match="has no person_mask"):
        bodycast.fit(example_photo, mask=example_photo.parent)


def test_photos_of_one_name_cannot_share_a_mask(tmp_path, capsys):
    assert command("fit", "a/x.jpg", "b/x.jpg", "-o", tmp_path, "--mask", tmp_path) == 1
    assert "cannot tell them apart" in capsys.readouterr().err


@pytest.mark.parametrize("height", [1.2, 2.2])
def test_an_unusual_height_changes_the_scale_not_the_build(height, plain, example_photo):
    result = bodycast.fit(example_photo, focal_mm=50, height=height)
    assert result.measurements.height == pytest.approx(height, abs=0.002)
    usual = plain.measurements.waist / plain.measurements.height
    assert result.measurements.waist / height == pytest.approx(usual, abs=0.025)
    assert np.linalg.norm(result.keypoints - plain.keypoints, axis=1).mean() < 4


def test_the_users_keypoints_and_mask_need_no_detector(plain, tmp_path):
    Image.new("RGB", plain.camera.image_size, "grey").save(tmp_path / "a.png")
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "a.png").write_bytes(plain.mask_png)
    write_keypoints(tmp_path / "given" / "a_keypoints.json", plain.keypoints)
    given = tmp_path / "given"
    result = bodycast.fit(tmp_path / "a.png", keypoints=given, mask=given)
    assert result.mask_png == plain.mask_png
    assert np.linalg.norm(result.keypoints - plain.keypoints, axis=1).mean() < 10


def test_an_smplx_avatar_keeps_its_vertex_order_and_uvs(example_photo, tmp_path):
    model = write_stand_in(tmp_path / "SMPLX_FEMALE.npz", columns=400, gender="female")
    result = bodycast.avatar(example_photo, body=tmp_path, gender="female")
    with np.load(model) as stored:
        assert (result.model.faces == stored["f"]).all()
        np.testing.assert_allclose(result.model.uv, stored["vt"], atol=1e-6)
    assert decode(result.avatar.albedo_png).std() > 10


def test_calibrate_writes_a_config(example_photo, tmp_path):
    assert command("calibrate", example_photo, "-o", tmp_path / "joints.toml") == 0
    found = load_config(path=tmp_path / "joints.toml").virtual_joints["mediapipe"]
    assert any((*found.hip, *found.shoulder))
    assert command("calibrate", example_photo, "-o", tmp_path / "joints.toml") == 1


def test_a_full_disk_leaves_no_cut_calibration(example_photo, tmp_path, monkeypatch, capsys):
    def cut_short(path, text):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", cut_short)
    assert command("calibrate", example_photo, "-o", tmp_path / "joints.toml") == 1
    assert "No space left" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_missing_system_library_names_its_package(example_photo, tmp_path):
    message = "libGL.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "cv2.py").write_text(f"raise ImportError({message!r})")
    arguments = [sys.executable, "-m", "bodycast", "fit", example_photo, "-o", "out"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "apt-get install libgl1" in done.stderr
    assert "Traceback" not in done.stderr


def test_real_photos_are_fitted_and_flowers_are_not(shared, tmp_path):
    files = shared / "eval" / "camera_files"
    assert command("fit", files / "flower.webp", files / "exif.avif", "-o", tmp_path) == 1
    assert not list(tmp_path.iterdir())
    for photo in sorted((shared / "eval" / "street" / "photos").iterdir())[::20]:
        result = bodycast.fit(photo)
        labels = np.load(photo.parents[1] / "truth" / f"{photo.stem}.npz")["mask"]
        camera = result.camera
        body = rasterize_mesh(
            result.vertices_camera, result.model.faces, camera.intrinsics, camera.image_size
        )
        assert (labels[body.covered] > 0).mean() > 0.9


def test_real_openpose_files_are_followed(shared):
    folder = shared / "eval" / "openpose"
    result = bodycast.fit(folder / "00891_00.jpg", keypoints=folder)
    given = json.loads((folder / "00891_00_keypoints.json").read_text())["people"][0]
    shoulders = np.reshape(given["pose_keypoints_2d"], (25, 3))[[5, 2], :2]
    assert np.abs(result.keypoints[[5, 6]] - shoulders).max() < 25


def test_a_fit_does_not_depend_on_the_photo_before_it(plain, example_photo):
    for _ in range(2):
        assert (bodycast.fit(example_photo, focal_mm=50).keypoints == plain.keypoints).all()
