"""The project's own forward passes, against those of `transformers`."""

import os
import subprocess
import sys

import pytest
import torch
from transformers import Dinov2Model, ResNetConfig, ResNetModel

from bodycast.networks.backbone import LAYERS, Backbone
from bodycast.networks.critics import PerceptualLoss
from bodycast.networks.hub import DINOV2, IMAGENET_MEAN, IMAGENET_SPREAD, RESNET


@pytest.fixture
def picture():
    noise = torch.rand(1, 3, 14, 10, generator=torch.Generator().manual_seed(0))
    return torch.nn.functional.interpolate(noise, (98, 70), mode="bilinear")


def normalized(picture):
    mean, spread = torch.tensor([IMAGENET_MEAN, IMAGENET_SPREAD])[..., None, None]
    return (picture - mean) / spread


@torch.no_grad()
def test_the_backbone_is_dinov2(picture):
    model = Dinov2Model.from_pretrained(DINOV2.repository, revision=DINOV2.revision)
    output = model(normalized(picture), output_hidden_states=True)
    states = [*(output.hidden_states[layer] for layer in LAYERS[:-1]), output.last_hidden_state]
    true = torch.stack(states, 2)[0, 1:].unflatten(0, (7, 5))

    pixels, cpu = normalized(picture)[0].permute(1, 2, 0).contiguous(), torch.device("cpu")
    found = Backbone(cpu, torch.float32).hidden_states(pixels)
    torch.testing.assert_close(found, true, atol=2e-3, rtol=1e-3)
    quick = Backbone(cpu, torch.bfloat16).hidden_states(pixels)
    assert torch.cosine_similarity(quick, true, 3).mean() > 0.995
    integers = Backbone(cpu, torch.int8).hidden_states(pixels)
    assert torch.cosine_similarity(integers, true, 3).mean() > 0.985


@torch.no_grad()
def test_the_perceptual_features_are_resnets(picture):
    model = ResNetModel(ResNetConfig(depths=[3], hidden_sizes=[256])).eval()
    tensors = RESNET.tensors()
    model.load_state_dict({name: tensors[f"resnet.{name}"] for name in model.state_dict()})
    true = model(normalized(picture)).last_hidden_state
    loss = PerceptualLoss()
    torch.testing.assert_close(loss.features(picture)[1], true, atol=1e-3, rtol=1e-3)
    assert loss(picture, picture) == 0 < loss(picture, picture.flip(3))


@pytest.mark.parametrize("cached", [True, False])
def test_offline_it_works_once_cached_and_says_what_to_do_before(cached, tmp_path):
    DINOV2.tensors()
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    environment |= {} if cached else {"HF_HUB_CACHE": str(tmp_path)}
    code = "from bodycast.networks.hub import DINOV2; DINOV2.tensors()"
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert (done.returncode == 0) == cached
    assert cached or "connect to the internet" in done.stderr.splitlines()[-1]
