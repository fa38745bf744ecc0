"""The shipped weights, on the example photo."""

import io

import numpy as np
import pytest
import torch
from PIL import Image

from bodycast import pipeline
from bodycast.evaluation.figures import mean_angle
from bodycast.networks import devices
from bodycast.networks.backbone import Backbone
from bodycast.networks.crops import box_of
from bodycast.networks.loading import load_networks
from bodycast.perception import inference
from bodycast.scanning.maps import scan_maps
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.body.model import pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import transform
from bodycast_core.options import Options
from gpus import GPUS


@pytest.fixture(scope="module")
def rgb(example_photo):
    return np.asarray(Image.open(example_photo).convert("RGB"))


@pytest.fixture(scope="module")
def fit(example_photo):
    return pipeline.run(example_photo, "fit", Options())


@pytest.fixture(scope="module")
def person(fit):
    return np.array(Image.open(io.BytesIO(fit.mask_png))) > 127


def perceive_person(rgb, box):
    return inference.perceive_person(rgb, box, load_networks().decoders)


def scanned(rgb, person, fit, mask=None, device="auto"):
    networks = load_networks(None, device)
    perception = inference.perceive_person(rgb, box_of(person), networks.decoders)
    vertices = transform(fit.camera.camera_from_world, pose_body(fit.model, fit.params).vertices)
    mask = perception.mask if mask is None else mask
    return scan_maps(
        networks, perception, rgb, mask, fit.camera.intrinsics, vertices, fit.model.faces
    )


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def around(point, reach):
    x, y = np.rint(point).astype(int)
    return np.s_[y - reach : y + reach, x - reach : x + reach]


def test_the_maps_keep_their_conventions(rgb, person, fit):
    maps = scanned(rgb, person, fit)
    inside = maps.mask > 0
    assert overlap(inside, person) > 0.9
    for depth in (maps.depth_front, maps.depth_back):
        assert depth.dtype == np.float32 and np.array_equal(depth > 0, inside)
    thickness = (maps.depth_back - maps.depth_front)[inside]
    assert thickness.min() > 0 and 0.08 < np.median(thickness) < 0.3

    front, back = (each[inside] / 127.5 - 1 for each in (maps.normal_front, maps.normal_back))
    assert np.allclose(np.linalg.norm([front, back], axis=2), 1, atol=0.02)
    assert front[:, 2].mean() > 0.6 and back[:, 2].mean() < -0.6
    for axis, sign in ((1, 1), (0, -1)):  # depth rises along x, and falls along y, as the normal
        slope = np.gradient(maps.depth_front, axis=axis)[inside]
        gentle = np.abs(slope) < 0.005
        assert np.corrcoef(sign * slope[gentle], front[gentle, 1 - axis])[0, 1] > 0.6
    assert maps.albedo_front.shape == rgb.shape and maps.albedo_back[~inside].any(1).all()


def test_a_print_stays_sharp_in_front_and_leaves_no_ridge_or_copy(rgb, person, fit):
    shoulders, hips = fit.keypoints[5:7], fit.keypoints[11:13]
    reach = int(np.ptp(shoulders[:, 0]) / 6)
    chest = around(0.7 * shoulders.mean(0) + 0.3 * hips.mean(0), reach)
    y, x = np.ogrid[-reach:reach, -reach:reach]
    ink = (np.abs(np.hypot(x, y) - 0.7 * reach) < 0.2 * reach) | (np.abs(x - y) < 0.2 * reach)
    printed = rgb.copy()
    printed[chest][ink] = (230, 200, 30)
    plain, maps = scanned(rgb, person, fit), scanned(printed, person, fit)

    def contrast(before, after):
        change = after[chest].astype(float) - before[chest]
        return np.linalg.norm(change[ink].mean(0) - change[~ink].mean(0))

    assert contrast(plain.albedo_front, maps.albedo_front) > 0.7 * contrast(rgb, printed)
    assert contrast(plain.albedo_back, maps.albedo_back) < 0.1 * contrast(rgb, printed)
    assert contrast(plain.depth_front[..., None], maps.depth_front[..., None]) < 0.002


def test_the_back_has_no_face(rgb, person, fit):
    maps = scanned(rgb, person, fit)
    face = around(fit.keypoints[:3].mean(0), int(0.7 * np.ptp(fit.keypoints[1:3, 0])))
    front, back = (
        np.abs(np.diff(each[face].astype(float), 2, axis=0)).mean()
        for each in (maps.albedo_front, maps.albedo_back)
    )
    assert back < 0.2 * front


def test_the_keypoint_head_agrees_with_the_fit(rgb, person, fit):
    perception = perceive_person(rgb, box_of(person))
    crop, pixels = perception.crop, perception.dense.joints
    coco = {"nose": 0, "left_shoulder": 5, "right_elbow": 8, "left_knee": 13, "right_ankle": 16}
    for name, index in coco.items():
        apart = np.linalg.norm(pixels[JOINTS.index(name)] - fit.keypoints[index])
        assert apart < 0.04 * crop.height, name


def test_a_box_that_misses_the_feet_is_widened(rgb, person):
    box = box_of(person)
    box[3] -= 0.13 * (box[3] - box[1])
    assert box_of(perceive_person(rgb, box).mask > 127)[3] == pytest.approx(
        box_of(person)[3], rel=0.02
    )


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_each_device_agrees_with_the_cpu_in_float32(rgb, person, fit, monkeypatch, device):
    found = scanned(rgb, person, fit, device=device)
    monkeypatch.setattr(devices, "fast_dtype", lambda device: torch.float32)
    monkeypatch.setattr(inference, "load_backbone", lambda device: Backbone(device, torch.float32))
    exact = scanned(rgb, person, fit, device="cpu")
    assert overlap(found.mask > 0, exact.mask > 0) > 0.99
    both = (found.mask & exact.mask) > 0
    for side in ("front", "back"):
        depths, normals, albedos = (
            [getattr(each, f"{kind}_{side}")[both] for each in (found, exact)]
            for kind in ("depth", "normal", "albedo")
        )
        assert np.abs(depths[0] - depths[1]).mean() < 0.003
        assert mean_angle(*normals) < 2
        assert np.abs(albedos[0] - albedos[1].astype(float)).mean() < 2


def test_a_users_mask_may_reach_past_the_crop(rgb, person, fit):
    maps = scanned(rgb, person, fit, np.full(person.shape, 255, np.uint8))
    assert (maps.depth_front > 0).all() and np.isfinite(maps.depth_back).all()


def test_bad_input_is_refused(rgb, person, fit, tmp_path):
    for box in ((10, 10, 10, 90), (-50, -50, -5, -5), (0, 0, np.nan, 5)):
        with pytest.raises(BodycastError, match="box is empty"):
            perceive_person(rgb, box)
    with pytest.raises(BodycastError, match="no person"):
        scanned(rgb, person, fit, np.zeros(person.shape, np.uint8))
    with pytest.raises(BodycastError, match="does not exist"):
        load_networks(tmp_path)
