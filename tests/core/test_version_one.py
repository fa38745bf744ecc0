"""Files of format version 1 must open in every later version, so the fixtures are never remade.

The dataset is one render of procedural assets under a CC0 sky. The result is that photo's avatar,
made small: meshes of 1,700 vertices with two components of each kind, and atlases of 128 pixels.
"""

from dataclasses import fields

import numpy as np
import pytest

import bodycast
from bodycast.cli import main
from bodycast.completion.picture import read_completed
from bodycast.evaluation.figures import score
from bodycast.photo import decode
from bodycast.photo.truth_files import read_rendered_photo, read_truth, truth_paths
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import transform
from bodycast_core.records.scan import PICTURES


def test_a_result_opens_whole(fixtures, tmp_path):
    result, stored = bodycast.load(fixtures), dict(np.load(fixtures / "result.npz"))
    assert stored["format_version"] == 1
    avatar_camera = transform(result.camera.camera_from_world, result.avatar.body.vertices)
    for key, rebuilt in {
        "body_vertices": result.vertices_camera,
        "joints": result.joints_camera,
        "avatar_vertices": avatar_camera,
        "scan_vertices": result.scan.mesh.vertices_camera,
        "depth_back": result.scan.depth_back,
        "found_keypoints": result.found_keypoints,
        "waist": result.measurements.waist,
    }.items():
        np.testing.assert_allclose(rebuilt, stored[key], atol=2e-5, err_msg=key)
    maps = [getattr(result.scan, f"{name}_png") for name in PICTURES]
    for picture in (result.photo_jpeg, result.mask_png, *maps):
        assert decode(picture).shape == (256, 192, 3)
    for atlas in (result.avatar.albedo_png, result.avatar.normal_png):
        assert decode(atlas).shape == (128, 128, 3)
    assert read_completed(result.completed_png)[1].tolist() == [0, 0, 192, 256]
    assert (result.name, result.warnings) == ("000000", ("A warning, with 写真 in it.",))

    folder = bodycast.save(result, tmp_path / "again")
    assert {"avatar.glb", "scan.glb", "body.glb"} <= {path.name for path in folder.iterdir()}
    assert stored.keys() <= set(np.load(folder / "result.npz").files)


def test_a_sample_opens_whole_and_scores_that_result(fixtures):
    (path,) = truth_paths(fixtures / "dataset")
    truth = read_truth(path)
    assert read_rendered_photo(path, truth["mask"]).shape == (256, 192, 3)
    params = BodyParams(*(truth[field.name] for field in fields(BodyParams)))
    joints = pose_body(open_body(truth["body_gender"].item()), params).joints
    np.testing.assert_allclose(
        transform(truth["camera_from_world"], joints), truth["joints"], atol=1e-4
    )
    scores = score(bodycast.load(fixtures), truth)
    expected = {
        "mask_iou": 0.972,
        "normal_back_deg": 13.5,
        "albedo_front_error": 9.6,
        "scan_surface_mm": 25.1,
        "joints_mm": 28.0,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=0.02)


def test_a_dataset_trains(fixtures, tmp_path):
    small = ["--steps", "1", "--batch", "1", "--window", "32", "--device", "cpu"]
    assert main(["train", str(fixtures / "dataset"), "-o", str(tmp_path), *small]) == 0
    assert (tmp_path / "weights.safetensors").exists()
