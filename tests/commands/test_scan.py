"""The scan from a photo, with the weights that ship."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

import bodycast
from bodycast.cli import main
from bodycast.evaluation.figures import depth_range
from bodycast.fitting.evidence import pieces_on
from bodycast.photo import decode
from bodycast_core.records.parsing import Label
from bodycast_core.records.scan import PICTURES


def command(*arguments):
    return main([str(argument) for argument in arguments])


def mask_of(result):
    return decode(result.mask_png)[..., 0] > 127


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def drawn(result, shape):
    """The scan's mesh, seen by the photo's camera at a size of the maps."""
    mesh, camera = result.scan.mesh, result.camera
    intrinsics = np.diag([*np.divide(shape[::-1], camera.image_size), 1]) @ camera.intrinsics
    return depth_range(mesh.vertices_camera, mesh.faces, intrinsics, shape)


@pytest.fixture(scope="module")
def plain(example_photo):
    return bodycast.scan(example_photo)


def test_the_command_writes_every_file_quietly(example_photo, plain, tmp_path):
    arguments = ["scan", example_photo, "-o", tmp_path, "--device", "cpu"]
    done = subprocess.run([sys.executable, "-m", "bodycast", *arguments], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    folder, size = tmp_path / "person", Image.open(example_photo).size
    assert {Image.open(folder / f"{name}.png").size for name in ("mask", *PICTURES)} == {size}
    arrays, mask = np.load(folder / "result.npz"), np.array(Image.open(folder / "mask.png")) > 127
    assert np.array_equal(arrays["depth_front"] > 0, mask)
    assert (arrays["depth_back"] >= arrays["depth_front"]).all()
    assert overlap(mask, mask_of(plain)) > 0.99
    low, high = trimesh.load(folder / "scan.glb").bounds
    assert abs(low[1]) < 0.06
    assert high[1] == pytest.approx(plain.body.vertices[:, 1].max(), abs=0.1)


def test_the_mesh_is_closed_and_lies_on_the_maps_and_round_the_fit(plain):
    scan, mask = plain.scan, mask_of(plain)
    assert trimesh.Trimesh(scan.mesh.vertices_camera, scan.mesh.faces, process=False).is_volume
    depths = drawn(plain, mask.shape)
    assert overlap(depths[0] > 0, mask) > 0.98
    assert np.median(abs(depths - [scan.depth_front, scan.depth_back])[:, mask]) < 0.001
    body = depth_range(
        plain.vertices_camera, plain.model.faces, plain.camera.intrinsics, mask.shape
    )
    assert overlap(body[0] > 0, mask) > 0.7
    assert np.median(abs(body - depths)[:, mask & (body[0] > 0)]) < 0.04


def test_a_large_photo_gets_maps_of_2048_pixels_and_the_raw_sheets_if_asked(
    example_photo, tmp_path
):
    photo = Image.open(example_photo)
    photo.resize((3 * photo.width, 3 * photo.height)).save(tmp_path / "large.jpg")
    result = bodycast.scan(tmp_path / "large.jpg", surface="sheets", detail_mm=8)
    mesh, mask = result.scan.mesh, mask_of(result)
    assert max(mask.shape) == 2048
    assert result.scan.depth_back.shape == mask.shape
    assert overlap(drawn(result, mask.shape)[0] > 0, mask) > 0.85
    sheets = trimesh.Trimesh(mesh.vertices_camera, mesh.faces, process=False)
    assert not sheets.is_watertight
    assert 0.007 < np.median(sheets.edges_unique_length) < 0.014


@pytest.mark.parametrize("given_as", ["mask", "alpha"])
def test_the_users_outline_wins(example_photo, plain, tmp_path, given_as):
    mask = mask_of(plain)
    rows = np.flatnonzero(mask.any(1))
    mask[rows[-len(rows) // 12] :] = False
    picture, photo = Image.fromarray(mask * np.uint8(255)), Image.open(example_photo)
    picture.save(tmp_path / "mask.png")
    photo.putalpha(picture)
    photo.save(tmp_path / "alpha.png")
    if given_as == "mask":
        result = bodycast.scan(example_photo, mask=tmp_path / "mask.png", detail_mm=10)
    else:
        result = bodycast.scan(tmp_path / "alpha.png", detail_mm=10)
    assert np.array_equal(mask_of(result), mask)
    assert np.array_equal(result.scan.depth_front > 0, mask)


def test_a_bystanders_piece_of_the_mask_is_dropped():
    mask = np.zeros((40, 60), np.uint8)
    mask[5:20, 5:15] = mask[22:35, 5:15] = mask[:, 30:] = 255
    person = np.array([(10, 10), (10, 21), (10, 30)])
    assert np.array_equal(pieces_on(mask, person), mask * (np.arange(60) < 30))


def test_what_would_fail_for_every_photo_is_said_once(example_photo, tmp_path, capsys):
    cases = [
        ("--weights", tmp_path / "gone", "does not exist"),
        ("--weights", example_photo, "or not a weights"),
    ]
    if not torch.cuda.is_available():
        cases.append(("--device", "cuda", "no cuda device"))
    for flag, value, cause in cases:
        assert command("scan", example_photo, example_photo, "-o", tmp_path, flag, value) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    with pytest.raises(SystemExit, match="2"):
        command("scan", example_photo, "-o", tmp_path, "--detail-mm", 0)
    assert not list(tmp_path.iterdir())


def test_the_parsing_names_every_pixel_of_the_person_from_head_to_foot(plain, tmp_path):
    folder = bodycast.save(plain, tmp_path / "person")
    picture = Image.open(folder / "parsing.png")
    parsing = np.array(picture)
    assert picture.mode == "P" and np.array_equal(parsing > 0, mask_of(plain))
    order = [Label.HAIR, Label.TOP, Label.TROUSERS, Label.SHOES]
    assert np.isin(parsing, [Label.BACKGROUND, Label.SKIN, *order]).mean() > 0.995
    assert (np.diff([np.nonzero(parsing == label)[0].mean() for label in order]) > 0).all()
    assert plain.outfit.items() >= {"legwear": "trousers", "hat": "none"}.items()
    assert bodycast.load(folder).outfit == plain.outfit
