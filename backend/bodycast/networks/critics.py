"""Networks that judge pictures: the perceptual loss, and FACSIMILE's discriminators (§3.1)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .hub import IMAGENET_MEAN, IMAGENET_SPREAD, RESNET
from .layers import channels_last


class PerceptualLoss(nn.Module):
    """The distance between two pictures in the stem and first stage of a frozen ResNet-50."""

    def __init__(self) -> None:
        super().__init__()
        tensors = RESNET.tensors()

        def layer(name: str, stride: int = 1) -> nn.Conv2d:
            """The convolution with its batch norm folded in."""
            weight = tensors[f"resnet.{name}.convolution.weight"]
            gain, shift, mean, variance = (
                tensors[f"resnet.{name}.normalization.{part}"]
                for part in ("weight", "bias", "running_mean", "running_var")
            )
            gain = gain * (variance + 1e-5).rsqrt()
            outputs, inputs, size, _ = weight.shape
            folded = nn.Conv2d(inputs, outputs, size, stride, size // 2)
            folded.load_state_dict(
                {"weight": weight * gain[:, None, None, None], "bias": shift - mean * gain}
            )
            return folded

        def bottleneck(name: str) -> nn.Sequential:
            first, second, third = (layer(f"{name}.layer.{index}") for index in range(3))
            return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), third)

        stage = "encoder.stages.0.layers"
        self.stem, self.shortcut = layer("embedder.embedder", 2), layer(f"{stage}.0.shortcut")
        self.blocks = nn.ModuleList(bottleneck(f"{stage}.{index}") for index in range(3))
        self.requires_grad_(False)

    def features(self, pictures: Tensor) -> list[Tensor]:
        """The ResNet's features of (B, 3, H, W) pictures in 0..1."""
        mean, spread = pictures.new_tensor([IMAGENET_MEAN, IMAGENET_SPREAD])[..., None, None]
        stem = self.stem(channels_last((pictures - mean) / spread)).relu()
        maps = functional.max_pool2d(stem, 3, 2, 1)
        for index, block in enumerate(self.blocks):
            maps = (block(maps) + (maps if index else self.shortcut(maps))).relu()
        return [stem, maps]

    def forward(self, made: Tensor, true: Tensor) -> Tensor:
        """Between (B, 3 N, H, W) stacks of pictures. Each layer counts relative to its size."""
        made, true = (each.reshape(-1, 3, *each.shape[2:]) for each in (made, true))
        distances = [
            _distance(found, wanted) / (wanted.mean().float() + 1e-3)
            for found, wanted in zip(self.features(made), self.features(true), strict=True)
        ]
        return torch.stack(distances).mean()


class Discriminator(nn.Module):
    """A PatchGAN at each of several scales. It sees the photo beside one side's albedo."""

    def __init__(self, width: int, scales: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(_patch_layers(width) for _ in range(scales))

    def forward(self, rgb: Tensor, albedo: Tensor) -> list[list[Tensor]]:
        """For each scale, every layer's output. The last is the verdict: 1 true, 0 made."""
        pictures, outputs = channels_last(2 * torch.cat([rgb, albedo], 1) - 1), []
        for layers in self.scales:
            maps = [pictures]
            for layer in layers.children():
                maps.append(layer(maps[-1]))
            outputs.append(maps[1:])
            pictures = functional.avg_pool2d(pictures, 3, 2, 1, count_include_pad=False)
        return outputs

    def losses(self, rgb: Tensor, made: Tensor, true: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The generator's LSGAN and feature-matching losses, and the discriminator's own.

        The first two reach only the generator's weights, and the third only the discriminator's.
        """
        self.requires_grad_(False)
        fooled = self(rgb, made)
        self.requires_grad_(True)
        real, fake = self(rgb, true), self(rgb, made.detach())
        matching = [
            _distance(found, wanted.detach())
            for ours, theirs in zip(fooled, real, strict=True)
            for found, wanted in zip(ours[:-1], theirs[:-1], strict=True)
        ]
        own = (_least_squares(real, 1) + _least_squares(fake, 0)) / 2
        return _least_squares(fooled, 1), torch.stack(matching).sum() / len(real), own


def _patch_layers(width: int) -> nn.ModuleList:
    layers = [nn.Sequential(nn.Conv2d(6, width, 4, 2, 2), nn.LeakyReLU(0.2))]
    for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
        outputs = 2 * inputs
        norm = nn.GroupNorm(outputs, outputs, affine=False)
        layers.append(
            nn.Sequential(nn.Conv2d(inputs, outputs, 4, stride, 2), norm, nn.LeakyReLU(0.2))
        )
    return nn.ModuleList([*layers, nn.Conv2d(8 * width, 1, 4, 1, 2)])


def _least_squares(outputs: list[list[Tensor]], label: float) -> Tensor:
    return torch.stack([(maps[-1].float() - label).square().mean() for maps in outputs]).sum()


def _distance(found: Tensor, wanted: Tensor) -> Tensor:
    return (found - wanted).abs().mean().float()
