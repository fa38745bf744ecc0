"""The decoders' building blocks. Maps are (B, C, H, W), in channels-last memory."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .devices import full_precision


def convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2)


def enlarged(maps: Tensor, times: int = 2) -> Tensor:
    return functional.interpolate(maps, scale_factor=times, mode="bilinear")


def channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def log_colours(rgb: Tensor) -> Tensor:
    """Levels from 0 to 255, centred. In logarithms, dark cloth has the same folds as light."""
    return rgb.float().add_(12).log_().sub_(4.4)


def colour_cells(rgb: Tensor, side: int) -> Tensor:
    """`log_colours` of `pixel_unshuffle`, which takes four times as long to be channels-last."""
    cells = rgb.unflatten(3, (-1, side)).unflatten(2, (-1, side)).permute(0, 2, 4, 1, 3, 5)
    return log_colours(cells.flatten(3)).permute(0, 3, 1, 2)


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention over (B, heads, N, C). In a CPU's bfloat16, torch's own takes twice as long."""
    if query.dtype != torch.bfloat16 or not query.is_cpu:
        return functional.scaled_dot_product_attention(query, key, value)
    if len(query) > 1:  # one sample's weights stay in the processor's cache
        samples = zip(query.split(1), key.split(1), value.split(1), strict=True)
        return torch.cat([attend(*each) for each in samples])
    query, key, value = (each.contiguous() for each in (query, key, value))
    return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value


def box_maps(place: Tensor, rows: int, columns: int) -> Tensor:
    """(B, 6, rows, columns): where each token is in the box, and how far from its sides."""
    maps = []
    for axis, count in enumerate((columns, rows)):
        low, high = place[:, axis, None], place[:, axis + 2, None]
        at = (torch.arange(count, device=place.device) + 0.5) / count
        across = ((2 * at - low - high) / (high - low + 1e-3)).clamp(-2, 2)
        for each in (across, (count * (at - low) / 2).tanh(), (count * (high - at) / 2).tanh()):
            maps.append(each.unsqueeze(1 + axis).expand(-1, rows, columns))
    return channels_last(torch.stack(maps, 1))


class Head(nn.Conv2d):
    """An output layer: it starts at zero, and computes in float32."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, maps: Tensor) -> Tensor:
        with full_precision(maps.device):
            pixels = maps.permute(0, 2, 3, 1).float()
            outputs = functional.linear(pixels, self.weight.flatten(1), self.bias)
        return outputs.permute(0, 3, 1, 2).contiguous()  # losses are quicker on whole planes


class Residual(nn.Module):
    def __init__(self, width: int, second_size: int = 3) -> None:
        super().__init__()
        self.first = convolution(width, width, 3)
        self.second = convolution(width, width, second_size)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.second(functional.silu(self.first(maps)))


class Attention(nn.Module):
    """Lets every token see the whole person."""

    def __init__(self, width: int, heads: int = 2, head_width: int = 32) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.inward = nn.Linear(width, 3 * heads * head_width)
        self.outward = nn.Linear(heads * head_width, width)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = maps.permute(0, 2, 3, 1)
        parts = self.inward(self.norm(tokens)).flatten(1, 2).unflatten(2, (3, self.heads, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        query, key = (functional.layer_norm(each, each.shape[-1:]) for each in (query, key))
        mixed = attend(query, key, value)
        mixed = self.outward(mixed.transpose(1, 2).flatten(2))
        return maps + mixed.view_as(tokens).permute(0, 3, 1, 2)


class Perceptron(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.SiLU(),
            nn.Linear(2 * width, width),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """Three levels, at 1/4, 1/8 and 1/16 of the crop. The backbone's tokens join at the last."""

    def __init__(self, widths: Sequence[int], attentions: int) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.down = nn.ModuleList(
            [convolution(fine, middle, 2, 2), convolution(middle, coarse, 2, 2)]
        )
        self.trunk = nn.Sequential(Residual(coarse, 1))
        for _ in range(attentions):
            self.trunk.extend([Attention(coarse), Residual(coarse, 1)])
        self.up = nn.ModuleList([convolution(coarse, middle), convolution(middle, fine)])
        self.blocks = nn.ModuleList([Residual(middle), Residual(fine)])

    def forward(self, fine: Tensor, tokens: Tensor) -> list[Tensor]:
        """The features of each level, the finest first."""
        middle = functional.silu(self.down[0](fine))
        levels = [self.trunk(tokens + self.down[1](middle))]
        for up, block, skip in zip(self.up, self.blocks, (middle, fine), strict=True):
            levels.insert(0, block(enlarged(up(levels[0])) + skip))
        return levels


class Refiner(nn.Module):
    """From the coarse level to the crop's own pixels, by upsample-convolutions.

    It sees only a few pixels around each one, so it can be trained on small windows.
    """

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.context = convolution(inputs, width)
        self.colours = convolution(16, width, 3)
        self.block = Residual(width)
        self.narrow = convolution(width, 16)
        self.pixels = convolution(4, 16, 3)
        self.head = Head(16, outputs)

    def forward(self, coarse: Tensor, rgb: Tensor, mask: Tensor) -> Tensor:
        """From (B, C, H/4, W/4) features, (B, 3, H, W) levels and a (B, 1, H, W) mask in 0..1."""
        pixels = channels_last(torch.cat([log_colours(rgb), mask], 1).to(coarse.dtype))
        half = self.colours(functional.pixel_unshuffle(pixels, 2))
        half = self.block(functional.silu(half + enlarged(self.context(coarse))))
        return self.head(functional.silu(enlarged(self.narrow(half)) + self.pixels(pixels)))
