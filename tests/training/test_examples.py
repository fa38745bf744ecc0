import shutil
from dataclasses import fields

import numpy as np
import pytest
import torch

from bodycast.networks import close_ups
from bodycast.networks.conditioning import RELIEF_METRES
from bodycast.networks.critics import Discriminator
from bodycast.networks.delta import depth_to_normals
from bodycast.training.augmentation import degrade, draw_recolouring, with_cast_shadow
from bodycast.training.body_labels import CellLabels
from bodycast.training.cache import ExampleCache
from bodycast.training.dataset import Split
from bodycast.training.examples import Truth
from bodycast.training.learner import Learner
from bodycast.training.means import l1, mean_over
from bodycast.training.misfits import misfit
from bodycast.training.optimizers import orthogonalized
from bodycast.training.process_group import ProcessGroup
from bodycast.training.recipe import Recipe
from bodycast.training.reflection import mirrored, turned
from bodycast.training.sources import Sources
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import project, transform
from bodycast_core.records.parsing import KINDS


def split(folder, cache, gigabytes=1.0, augmented=True, **settings):
    examples = ExampleCache(cache, gigabytes)
    return Split(
        Sources([folder]), Recipe(**settings), examples, torch.device("cpu"), None, augmented
    )


@pytest.mark.parametrize("epoch", [0, 1])  # each sample is mirrored in one of them
def test_an_examples_labels_agree_with_each_other(dataset, tmp_path, epoch):
    samples = split(dataset, tmp_path, reuse=1, surface_samples=4, close_ups=0)
    for batch in samples.stream(samples.plan(samples.names(), epoch), epoch, workers=2):
        if not batch.presence.all():
            continue
        truth = Truth.unpack(batch.coarse_truth)
        normals = depth_to_normals(batch.depth, truth.known > 0, batch.intrinsics)
        agreement = (normals * truth.normals).unflatten(1, (2, 3)).sum(2)
        assert mean_over(agreement, truth.known) > 0.8

        body = batch.bodies[:, 0].float()
        base = batch.distances[:, 0, None, None, None] + RELIEF_METRES * body[:, :2]
        assert l1(base, batch.depth, truth.known) < 0.2
        assert mean_over(body[:, 4:5], truth.known) > 0.5

        places, in_view = batch.keypoints.split((2, 1), 2)
        on_person = torch.grid_sampler(truth.mask, places[:, None], 0, 1, False)[:, 0, 0]
        assert on_person[in_view[..., 0] > 0].mean() > 0.75

        cells = CellLabels.unpack(batch.cells)
        on_body = (cells.part > 0).float()
        along, forward = cells.axes.split(3, 1)
        assert mean_over((along * forward).sum(1, keepdim=True).abs(), on_body) < 0.01
        assert mean_over(cells.relief.abs(), on_body) < 0.3
        left_leg = torch.isin(cells.part, torch.tensor([2, 5, 8]))
        assert (cells.coordinates[:, :1][left_leg] > 0).all()


def test_a_close_up_frames_its_part_and_teaches_only_the_parser(dataset, tmp_path):
    samples, seen = split(dataset, tmp_path, reuse=1, close_ups=0.9), 0
    learner = Learner(Recipe(batch=1), ProcessGroup(torch.device("cpu")))
    before = {name: each.clone() for name, each in learner.network.state_dict().items()}
    for batch in samples.stream([[name] for name in samples.names()], 0, workers=0):
        if batch.rgb.shape[2:] != close_ups.SIZE:
            continue
        known = {name for name, kind in zip(KINDS, batch.kinds[0], strict=True) if kind >= 0}
        middle = batch.parsing[0, 0, 48:-48, 48:-48].numpy()
        assert any(
            known <= {*part.kinds} and np.isin(middle, part.labels).mean() > 0.05
            for part in close_ups.CLOSE_UPS
        )
        learner.learn(batch)
        seen += 1
    after = learner.network.state_dict()
    moved = {name.split(".")[0] for name, each in before.items() if not each.equal(after[name])}
    assert seen and moved == {"parser"}


def test_a_sample_with_an_empty_outfit_gets_no_close_up(dataset, tmp_path):
    def count_close_ups(folder):
        samples = split(folder, tmp_path / "cache", reuse=1, close_ups=0.9)
        views = [samples._framing(name, view) for name in samples.names() for view in range(4)]
        return sum(each.close_up is not None for each in views)

    copy = shutil.copytree(dataset, tmp_path / "copy")
    for path in copy.glob("truth/*.npz"):
        np.savez(path, **dict(np.load(path)) | {"outfit": "{}"})
    assert count_close_ups(dataset) > 0 == count_close_ups(copy)


def test_the_cache_returns_the_same_example_and_keeps_its_limit(dataset, tmp_path):
    samples = split(dataset, tmp_path, gigabytes=0.007, reuse=1000)
    made = [samples.example(name, 0) for name in samples.names()]
    sizes = [path.stat().st_size for path in tmp_path.iterdir()]
    assert 0 < len(sizes) < len(made) and sum(sizes) <= 0.007e9
    for name, first in zip(samples.names(), made, strict=True):
        torch.testing.assert_close(samples.example(name, 0), first, rtol=0, atol=0)
    assert not torch.equal(samples.example("0/000000", 1000)["rgb"], made[0]["rgb"])
    assert len(list(tmp_path.iterdir())) == len(sizes)


@pytest.mark.parametrize("epoch", [0, 1000])  # mirrored in one of them
def test_a_view_without_surfaces_is_small_and_can_gain_them(dataset, tmp_path, epoch):
    whole = split(dataset, tmp_path / "none", gigabytes=0, reuse=1000).example("0/000000", epoch)
    samples = split(dataset, tmp_path / "cache", reuse=1000)
    plain = samples.example("0/000000", epoch, surfaces=False)
    (entry,) = (tmp_path / "cache").iterdir()
    assert entry.stat().st_size < 1.1e6
    torch.testing.assert_close(plain, {name: whole[name] for name in plain}, rtol=0, atol=0)
    torch.testing.assert_close(samples.example("0/000000", epoch), whole, rtol=0, atol=0)
    assert samples.example("0/000000", epoch, surfaces=False).keys() == plain.keys()


def test_a_view_that_is_used_once_is_not_cached(dataset, tmp_path):
    samples = split(dataset, tmp_path, reuse=1, surface_samples=1)
    (batch,) = samples.stream([2 * ["0/000000"]], 0, workers=0)
    assert (len(batch.rgb), len(batch.cells), len(batch.truth), len(batch.bodies)) == (2, 2, 1, 1)
    assert not any(tmp_path.iterdir())


def test_an_epoch_has_every_sample_once(dataset, tmp_path):
    samples = split(dataset, tmp_path, batch=2)
    plans = [samples.plan(samples.names(), epoch) for epoch in range(6)]
    assert all(
        sorted(name for batch in plan for name in batch) == samples.names() for plan in plans
    )
    assert len(set(map(str, plans))) > 1


@pytest.mark.parametrize("victim", ["truth/000001.npz", "photos/000001.jpg"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_sample_is_named(dataset, tmp_path, victim, kept):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    (copy / victim).write_bytes((copy / victim).read_bytes()[:kept])
    with pytest.raises(BodycastError, match=f"{victim[-10:]} cannot be read.*Delete it"):
        split(copy, tmp_path / "cache").example("0/000001", 0)


def test_misfits_err_mostly_along_the_view(dataset):
    sample, rng = dict(np.load(dataset / "truth/000000.npz")), np.random.default_rng(0)
    params = BodyParams(*(sample[field.name] for field in fields(BodyParams)))
    true = transform(sample["camera_from_world"], pose_body(open_body(), params).vertices)
    place = sample["joints"], sample["camera_from_world"]
    errors = np.array([misfit(open_body(), params, *place, rng) - true for _ in range(30)])
    along = (errors * true).sum(2) / np.linalg.norm(true, axis=1)
    across = np.sqrt((errors**2).sum(2) - along**2)
    assert np.median(across) < 0.03 < np.abs(along).mean() < 0.1


@pytest.mark.parametrize(("change", "period"), [(mirrored, 2), (turned, 4)])
def test_a_mirrored_or_turned_sample_is_a_true_one(dataset, change, period):
    stored = dict(np.load(dataset / "truth/000000.npz"))
    photo, sample = change(stored["albedo_front"], stored)
    params = BodyParams(*(sample[field.name] for field in fields(BodyParams)))
    joints = transform(sample["camera_from_world"], pose_body(open_body(), params).joints)
    np.testing.assert_allclose(joints, sample["joints"], atol=2e-3)
    pixels = project(joints, sample["intrinsics"])
    np.testing.assert_allclose(pixels, sample["joints_pixels"][:, :2], atol=0.5)
    np.testing.assert_allclose(
        pixels[[16, 17, 7, 8]], sample["keypoints"][[5, 6, 15, 16], :2], atol=0.5
    )
    depth = torch.from_numpy(sample["depth_front"] / 1e4).float()[None, None].expand(1, 2, -1, -1)
    camera = torch.from_numpy(sample["intrinsics"]).float()[None]
    normals = depth_to_normals(depth, depth[:, :1] > 0, camera)[0, :2].permute(1, 2, 0).numpy()
    person, stated = sample["mask"] == 1, sample["normal_front"][..., :2] / 127.5 - 1
    assert ((normals * stated)[person].mean(0) > 0.05).all()
    for _ in range(period - 1):
        photo, sample = change(photo, sample)
    for key, again in sample.items():
        assert np.array_equal(again, stored[key]) or np.allclose(again, stored[key], atol=1e-4), (
            key
        )


def test_augmentation_keeps_a_skin_tone():
    rng = np.random.default_rng(0)
    for tone in ((70, 45, 35), (235, 195, 175)):
        patch = np.full((16, 16, 3), tone, np.uint8)
        seen = [
            degrade(patch, rng, 0.3).mean((0, 1)) @ draw_recolouring(rng).T for _ in range(200)
        ]
        np.testing.assert_allclose(np.median(seen, 0), tone, atol=5)
        assert np.std(seen, 0).min() > 3


def test_generator_and_discriminator_learn_from_their_own_losses_only():
    critic = Discriminator(4, 2)
    rgb, true, made = torch.rand(3, 1, 3, 32, 32)
    made.requires_grad_()
    gan, matching, own = critic.losses(rgb, made, true)
    (gan + matching).backward()
    assert made.grad.any() and all(each.grad is None for each in critic.parameters())
    made.grad = None
    own.backward()
    assert made.grad is None and all(each.grad is not None for each in critic.parameters())


@pytest.mark.parametrize("shape", [(16, 90), (90, 16)])
def test_muon_evens_out_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    values = torch.linalg.svdvals(orthogonalized(matrix * torch.logspace(-1, 0, shape[1])).float())
    assert 0.6 < values.min() <= values.max() < 1.3


def test_the_schedule_is_level_where_a_run_can_be_extended():
    short, long = (Recipe(steps=steps, warm_up=10, decay=0.25) for steps in (100, 400))
    assert all(short.rate_share(step) == long.rate_share(step) for step in range(76))
    assert short.rate_share(0) < 0.1 and short.rate_share(50) == 1 and short.rate_share(99) < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_a_cast_shadow_darkens_only_the_background_beside_the_person(seed):
    photo, person = np.full((200, 160, 3), 200, np.uint8), np.zeros((200, 160), bool)
    person[30:170, 60:100] = True
    is_darker = (with_cast_shadow(photo, person, np.random.default_rng(seed)) < 190).any(2)
    assert is_darker.sum() > 100 and not is_darker[person].any()
    assert not is_darker[:, :40].any() and not is_darker[:, 120:].any()
