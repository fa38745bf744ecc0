"""FACSIMILE's own networks: pix2pixHD's global generator, with upsample-convolutions (§3.1)."""

from torch import Tensor, nn

from .devices import full_precision

_USUAL_METRES = 2.0


def _stage(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    padding = "reflect" if stride == 1 else "zeros"
    return [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, padding_mode=padding),  # type: ignore[arg-type]
        nn.GroupNorm(outputs, outputs, affine=False),  # instance norm, quick in channels-last
        nn.ReLU(inplace=True),
    ]


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*_stage(width, width), *_stage(width, width)[:2])

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps)


class GlobalGenerator(nn.Module):
    """(B, 3, H, W) levels to (B, outputs, H, W). H and W are multiples of 2 ** scales."""

    def __init__(self, outputs: int, width: int, blocks: int, scales: int) -> None:
        super().__init__()
        widths = [width * 2**scale for scale in range(scales)]
        layers = _stage(3, width, 7)
        for each in widths:
            layers += _stage(each, 2 * each, stride=2)
        layers += [_Block(width * 2**scales) for _ in range(blocks)]
        for each in reversed(widths):
            layers += [nn.Upsample(scale_factor=2), *_stage(2 * each, each)]
        self.layers = nn.Sequential(*layers)
        self.head = nn.Conv2d(width, outputs, 7, padding=3, padding_mode="reflect")
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.normal_(module.weight, 0, 0.02)

    def forward(self, rgb: Tensor) -> Tensor:
        features = self.layers(rgb / 127.5 - 1)
        with full_precision(rgb.device):
            return self.head(features.float())


class Generators(nn.Module):
    """The paper's pair. They see the whole photo, and neither a backbone nor a body."""

    def __init__(self, width: int, blocks: int, scales: int) -> None:
        super().__init__()
        self.geometry_generator = GlobalGenerator(3, width, blocks, scales)
        self.albedo_generator = GlobalGenerator(6, width, blocks, scales)

    def geometry(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 1, H, W) logits of the mask, and (B, 2, H, W) front and back depth in metres."""
        mask, depth = self.geometry_generator(rgb).split((1, 2), 1)
        return mask, _USUAL_METRES * (0.1 * depth).exp()

    def albedo(self, rgb: Tensor) -> Tensor:
        """(B, 6, H, W) in 0..1, front then back."""
        return (self.albedo_generator(rgb).tanh() + 1) / 2
