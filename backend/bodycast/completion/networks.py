"""The appearance prior: a style-based generator, with its encoder and its discriminator.

A latent is a pose and a style. The generator starts from the pose's bones, not from a constant,
which is why it learns sharp limbs in minutes, and why a latent between two others has two legs.
"""

from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from bodycast_core.body.skeleton import SIDES
from bodycast_core.errors import BodycastError

from ..networks.critics import Discriminator
from ..networks.devices import full_precision
from ..networks.layers import Head, Residual, channels_last, convolution, enlarged
from ..networks.weights import RUN_FILE, read_tensors, weights_file
from .frame import BACKGROUND, HEIGHT, POINT, POINTS, WIDTH, pair

_SHIPPED = Path(__file__).parent / "data" / "prior.safetensors"
STYLE = 128
_STRIDE = 4  # pixels for each cell of the bones' maps
_LIMBS = (
    *(("shoulder", "elbow", 5), ("elbow", "wrist", 4), ("wrist", "middle1", 3)),
    *(("hip", "knee", 8), ("knee", "ankle", 6), ("ankle", "foot", 4)),
)
# The points whose mean is each end of a bone, and how many pixels it reaches.
_BONES = (
    ([POINT["nose"]], pair("eye"), 4),
    (pair("shoulder"), pair("hip"), 14),
    (pair("ear"), pair("shoulder"), 5),
    *(
        (pair(name)[:1], pair(name)[1:], reach)
        for name, reach in (("eye", 3), ("ear", 9), ("shoulder", 7), ("hip", 10))
    ),
    *(
        ([POINT[f"{side}_{start}"]], [POINT[f"{side}_{end}"]], reach)
        for side in SIDES
        for start, end, reach in _LIMBS
    ),
)
_BONE_MAPS = 4 * len(_BONES)
_END_SHARES = torch.stack(
    [torch.eye(len(POINTS))[end].mean(0) for bone in _BONES for end in bone[:2]]
)
_REACHES = torch.tensor([float(bone[2]) for bone in _BONES])


def bone_maps(pose: Tensor) -> Tensor:
    """(B, 4 × bones, H/4, W/4) for (B, 21, 2) pixels.

    First comes each cell's nearness to each bone. Then, weighted by that, come its place along
    the bone and its offset from it in x and in y.
    """
    with full_precision(pose.device):
        ends = _END_SHARES.to(pose) @ pose
        (x0, y0), (x1, y1) = (ends[:, None, None, first::2].unbind(-1) for first in (0, 1))
        x, y = (torch.arange(_STRIDE / 2, side, _STRIDE).to(pose) for side in (WIDTH, HEIGHT))
        x, y, dx, dy = x[:, None] - x0, y[:, None, None] - y0, x1 - x0, y1 - y0
        squared_length = dx * dx + dy * dy + 1
        along = (x * (dx / squared_length) + y * (dy / squared_length)).clamp(0, 1)
        x, y = ((at - along * way) / _REACHES.to(pose) for at, way in ((x, dx), (y, dy)))
        near = (-0.5 * (x * x + y * y).clamp(max=40)).exp()  # denormal numbers are slow
        maps = torch.cat([near, near * (2 * along - 1), near * x, near * y], -1)
    return maps.permute(0, 3, 1, 2)


def skeleton(bones: Tensor) -> Tensor:
    """The (B, 3, H, W) drawing of `bone_maps` beside which the discriminator sees a picture."""
    nearest = bones.detach()[:, : len(_BONES)].amax(1, keepdim=True)
    return enlarged(nearest, _STRIDE).expand(-1, 3, -1, -1)


def near_face(bones: Tensor) -> Tensor:
    """(B, 1, H, W) from `bone_maps`: 1 on the face, and 0 far from it."""
    return enlarged(bones[:, :1], _STRIDE).sqrt()


def on_background(rgba: Tensor) -> Tensor:
    """(B, 3, H, W) from (B, 4, H, W), in 0..1."""
    return BACKGROUND + (rgba[:, :3] - BACKGROUND) * rgba[:, 3:]


class Styled(Residual):
    """A residual block whose channels the style scales and shifts."""

    def __init__(self, width: int, second_size: int = 3) -> None:
        super().__init__(width, second_size)
        self.affine = nn.Linear(STYLE, 2 * width)

    def forward(self, maps: Tensor, style: Tensor) -> Tensor:  # type: ignore[override]
        gain, shift = (0.5 * self.affine(style))[..., None, None].chunk(2, 1)
        return maps + self.second(functional.silu(self.first(maps) * (1 + gain) + shift))


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bones, self.paints = convolution(_BONE_MAPS, 64), nn.Linear(STYLE, 24 * len(_BONES))
        self.painted, self.down = convolution(24, 64), convolution(64, 96, 2, 2)
        self.coarse = nn.ModuleList([Styled(96), Styled(96)])
        self.up = nn.ModuleList([convolution(96, 64), convolution(64, 32)])
        self.middle, self.fine = Styled(64), Styled(32, 1)
        self.head = Head(32, 16)

    def forward(self, bones: Tensor, style: Tensor) -> Tensor:
        """The logits of a (B, 4, H, W) RGBA picture, from `bone_maps` and (B, 128) styles."""
        near = bones[:, : len(_BONES)].permute(0, 2, 3, 1)
        paints = self.paints(style).unflatten(1, (len(_BONES), -1))
        painted = (near.flatten(1, 2) @ paints).unflatten(1, near.shape[1:3]).permute(0, 3, 1, 2)
        start = self.bones(bones) + self.painted(painted)
        maps = self.down(functional.silu(start))
        for block in self.coarse:
            maps = block(maps, style)
        maps = self.middle(start + enlarged(self.up[0](maps)), style)
        maps = self.fine(enlarged(self.up[1](maps)), style)
        return functional.pixel_shuffle(self.head(maps), 2)


class Encoder(nn.Module):
    """A style from what shows of a person: e4e's role. It pools what it sees along each bone."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels, self.bones = convolution(5 * _STRIDE**2, 32), convolution(_BONE_MAPS, 32)
        self.down, self.block = convolution(32, 48, 2, 2), Residual(48)
        self.styles = nn.Sequential(
            nn.Linear((48 + 5) * len(_BONES), 192), nn.SiLU(), nn.Linear(192, STYLE)
        )

    def forward(self, rgba: Tensor, shown: Tensor, bones: Tensor) -> Tensor:
        """(B, 128) from (B, 4, H, W) pictures, of which a (B, 1, H, W) mask shows a part."""
        alpha = rgba[:, 3:] * shown
        pixels = torch.cat([(4 * rgba[:, :3] - 1.5) * alpha, alpha, shown], 1)
        maps = self.pixels(channels_last(functional.pixel_unshuffle(pixels, _STRIDE)))
        maps = self.block(self.down(functional.silu(maps + self.bones(bones))))
        maps = torch.cat([maps, functional.avg_pool2d(pixels, 2 * _STRIDE)], 1)
        shares = functional.avg_pool2d(bones[:, : len(_BONES)], 2).flatten(2)
        pooled = shares / (shares.sum(2, keepdim=True) + 0.1) @ maps.flatten(2).mT
        return functional.layer_norm(self.styles(pooled.flatten(1)).float(), (STYLE,))


class Prior(nn.Module):
    """All that a weights file holds. Poses are `pose_mean + pose_axes @ z`, for a normal z."""

    pose_mean: Tensor
    pose_axes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.generator, self.encoder = Generator(), Encoder()
        self.discriminator = Discriminator(width=16, scales=1)
        self.register_buffer("pose_mean", torch.zeros(2 * len(POINTS)))
        self.register_buffer("pose_axes", torch.eye(2 * len(POINTS)))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_prior(path: Path | None = None) -> Prior:
    """Load the prior from a weights file or a run's folder; by default, the one that ships."""
    return _read(*weights_file(path or _SHIPPED))


@lru_cache(maxsize=1)
def _read(path: Path, changed: int) -> Prior:
    prior = Prior()
    try:
        prior.load_state_dict(read_tensors(path)[0])
    except (OSError, SafetensorError, RuntimeError) as error:
        raise BodycastError(
            f"{path} is not a {RUN_FILE} from this version's `bodycast train-completion`."
        ) from error
    return prior.eval().requires_grad_(False)
