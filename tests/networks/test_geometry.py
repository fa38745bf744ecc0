"""The δ layer and its reverse, on shapes whose normals are known exactly."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bodycast.networks.conditioning import RELIEF_METRES, body_maps
from bodycast.networks.crops import CELL, crop_around, place_of
from bodycast.networks.delta import depth_to_normals
from bodycast.scanning.normal_integration import integrate_normals
from bodycast_core.body.open_body import open_body

HEIGHT, WIDTH = 120, 100
TO_PICTURE = np.array([1, -1, -1])


def camera(focal):
    return np.array([[focal, 0, 41.0], [0, 1.1 * focal, 66.0], [0, 0, 1]])


def rays(intrinsics):
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    return np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(intrinsics).T


def sphere(intrinsics, centre, radius):
    """Front and back depth, their outward normals, the mask, and the part that is not steep."""
    ray = rays(intrinsics)
    square, along = (ray * ray).sum(2), ray @ centre
    root = along**2 - square * (centre @ centre - radius**2)
    depth = np.stack([along - np.sqrt(root.clip(0)), along + np.sqrt(root.clip(0))]) / square
    normals = (depth[..., None] * ray - centre) / radius * TO_PICTURE
    return depth, normals, root > 0, root > 0.25 * root.max()


def delta(depth, mask, intrinsics):
    tensors = (torch.tensor(each)[None] for each in (depth, mask[None], intrinsics.astype("f4")))
    return depth_to_normals(*tensors)[0].unflatten(0, (2, 3)).permute(0, 2, 3, 1).numpy()


def degrees(found, true):
    return np.degrees(
        np.arctan2(np.linalg.norm(np.cross(found, true), axis=-1), (found * true).sum(-1))
    )


@given(st.floats(-0.6, 0.6), st.floats(-0.6, 0.6), st.floats(120, 2000), st.integers(0, 99))
def test_a_plane_is_exact_up_to_the_edge_of_any_mask(x, y, focal, seed):
    intrinsics, normal = camera(focal), np.array([x, y, -1]) / np.linalg.norm([x, y, 1])
    rng = np.random.default_rng(seed)
    mask = (rng.random((HEIGHT // 4, WIDTH // 4)) < 0.6).repeat(4, 0).repeat(4, 1)
    depth = np.where(mask, -2 / (rays(intrinsics) @ normal), rng.uniform(0, 9, mask.shape))
    front, back = delta(np.stack([depth, depth]), mask, intrinsics)
    assert degrees(front[mask], normal * TO_PICTURE).max() < 0.05
    assert degrees(back[mask], -normal * TO_PICTURE).max() < 0.05
    np.testing.assert_allclose(front[~mask], np.tile([0, 0, 1], ((~mask).sum(), 1)), atol=1e-6)


@pytest.mark.parametrize("focal", [90, 900])
def test_a_sphere_off_the_axis(focal):
    distance = focal / 100
    depth, normals, mask, inner = sphere(camera(focal), np.array([0.12, -0.1, distance]), 0.35)
    assert degrees(delta(depth * mask, mask, camera(focal)), normals)[:, inner].max() < 0.5


def test_no_gradient_leaves_the_mask():
    depth, _, mask, _ = sphere(camera(200), np.array([0, 0, 2.0]), 0.3)
    depth = torch.tensor(depth * mask, requires_grad=True)
    intrinsics = torch.tensor(camera(200), dtype=torch.float32)[None]
    normals = depth_to_normals(depth[None], torch.tensor(mask)[None, None], intrinsics)
    normals[:, ::3].square().sum().backward()
    assert depth.grad[:, ~mask].abs().max() < 1e-6 < depth.grad[:, mask].abs().max()


@pytest.mark.parametrize("side", [0, 1])
def test_embossing_adds_folds_and_keeps_a_step(side):
    intrinsics, mask = camera(600), np.ones((HEIGHT, WIDTH), bool)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    folds, step = 0.003 * np.sin(x / 2.5 + y / 4), 0.15 * (x >= 50)
    normals = delta(np.stack([2 + folds] * 2), mask, intrinsics)[side]
    depth = integrate_normals(2 + step, normals, mask, intrinsics)
    assert np.abs(depth - (2 + step + folds)).mean() < 0.25 * np.abs(folds).mean()


def test_body_maps_hold_both_sides_and_a_base_without_steps():
    body, intrinsics = open_body(), np.array([[200, 0, 48], [0, 200, 64], [0, 0, 1.0]])
    vertices = (body.template - body.template.mean(0)) * TO_PICTURE + (0, -0.3, 3.2)
    maps, distance = body_maps(vertices, body.faces, intrinsics, (96, 128))
    covered = maps[4] > 0
    front, back = distance + RELIEF_METRES * (maps[:2] + maps[2:4])[:, covered]
    assert 0.15 < (back - front).max() < 0.4 and (back >= front - 1e-4).all()
    assert front.min() == pytest.approx(vertices[:, 2].min(), abs=0.02)
    assert maps[7][covered].mean() > 0.5 > -0.5 > maps[10][covered].mean()
    assert RELIEF_METRES * np.abs(np.diff(maps[:2], axis=2)).max() < 0.06


def test_a_body_out_of_view_still_gives_a_distance():
    body = open_body()
    maps, distance = body_maps(
        body.template + np.array([50, 0, 3]), body.faces, camera(99), (24, 32)
    )
    assert not maps.any() and distance == pytest.approx(3, abs=0.3)


@given(st.data(), st.integers(20, 900), st.integers(20, 900))
def test_a_crop_holds_its_box_and_goes_back_to_its_place(data, width, height):
    left, top = data.draw(st.integers(0, width - 2)), data.draw(st.integers(0, height - 2))
    box = (
        left,
        top,
        data.draw(st.integers(left + 1, width)),
        data.draw(st.integers(top + 1, height)),
    )
    crop = crop_around(box, (width, height))
    assert crop.size[0] % CELL == crop.size[1] % CELL == 0
    assert ((place_of(box, crop) >= 0) & (place_of(box, crop) <= 1)).all()

    places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype("f4") + 0.5
    inner = np.s_[4:-4, 4:-4]
    back = crop.restore(crop.take(places))
    np.testing.assert_allclose(back[inner], places[crop.in_photo][inner], atol=1)
    corner = crop.from_photo @ (crop.left + crop.width, crop.top + crop.height, 1)
    np.testing.assert_allclose(corner[:2], crop.size)
