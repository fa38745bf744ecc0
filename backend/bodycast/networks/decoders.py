"""The default network: four decoders on one pass of the frozen backbone.

The dense-pose head, the mask head and the parser see only the photo. The scan's decoder also sees
the mask and the fitted body. All but the first work on coarse maps, a quarter of the crop's size,
and a refiner brings what needs it to full size. Weights files store the attributes' names.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import dense_pose
from .backbone import LAYERS, WIDTH
from .conditioning import BODY_CHANNELS, RELIEF_METRES
from .crops import STRIDE
from .delta import pixel_rays, unit_normals
from .devices import current_dtype, full_precision
from .layers import (
    Head,
    Refiner,
    UNet,
    box_maps,
    channels_last,
    colour_cells,
    convolution,
    enlarged,
)
from .parser import OrientationHead, Parser

_PALETTE = 12
_NECK_METRES = 0.55  # on the open body's template. Nothing above it is copied to the back
_FAINTEST_COPY = 0.25
_OUTLINER_WIDTHS, _SCAN_WIDTHS = (32, 64, 160), (48, 80, 160)
_FIELDS = (6, 3, 1, 1, 3)  # normals, log gain, glare, copy, the back's own colour


@dataclass(frozen=True, eq=False)
class MaskOutput:
    """What the second decoder finds. Maps are coarse: (B, C, h, w)."""

    levels: list[Tensor]  # its features, at 1/4, 1/8 and 1/16
    pixels: Tensor  # the photo's own features at 1/4
    tokens: Tensor  # the backbone's, and the dense-pose head's, projected for the scan's decoder
    mask: Tensor  # 1 logit: the person in the box
    normals: Tensor  # 3: the front's
    coordinates: Tensor  # 3: the dense-pose head's


@dataclass(frozen=True, eq=False)
class Fields:
    """Normals, and how to make both albedos from the photo, at any resolution."""

    maps: Tensor  # (B, 14, H, W)

    @property
    def normals(self) -> Tensor:
        """(B, 6, H, W), front then back."""
        return unit_normals(self.maps[:, :6])

    def albedo(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 6, H, W) front and back from the photo, all in 0..1; and the share that is copied.

        The front is the photo with its shading divided out, so it stays as sharp. The back copies
        the front only where a pattern goes all round, and has its own smooth colour elsewhere.
        """
        _, log_gain, glare, copy, colour = self.maps.split(_FIELDS, 1)
        front, copied = _delit(rgb, log_gain, glare), copy.sigmoid()
        # A faint copy would be a ghost of a print. The gradient ignores this cut.
        cut = ((copied - _FAINTEST_COPY) / (1 - _FAINTEST_COPY)).clamp(min=0) - copied
        back = torch.lerp(colour, front.detach(), copied + cut.detach())
        return torch.cat([front, back], 1), copied


def _delit(rgb: Tensor, log_gain: Tensor, glare: Tensor) -> Tensor:
    return (rgb - 0.1 * glare) * log_gain.clamp(-3, 3).exp()


@dataclass(frozen=True, eq=False)
class CoarseScan:
    features: Tensor
    depth: Tensor  # (B, 2, h, w) metres, front then back
    fields: Fields
    flat: Tensor  # (B, 3, h, w): the front albedo in the palette's colours


class MaskHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, _, coarse = _OUTLINER_WIDTHS
        self.projection = nn.Linear(len(LAYERS) * WIDTH, coarse + _SCAN_WIDTHS[2])
        self.found = convolution(dense_pose.WIDTH, coarse + _SCAN_WIDTHS[2])
        self.place = convolution(6, coarse)
        self.stem = nn.Sequential(
            convolution(3 * STRIDE**2, fine), nn.SiLU(), convolution(fine, fine, 3)
        )
        self.unet = UNet(_OUTLINER_WIDTHS, attentions=1)
        self.head = Head(fine, 4)
        self.refiner = Refiner(fine, 24, 1)

    def forward(
        self, features: Tensor, findings: dense_pose.DensePoseOutput, rgb: Tensor, place: Tensor
    ) -> MaskOutput:
        """Segment from the dense-pose head's input and output, which may have more samples."""
        pixels = self.stem(colour_cells(rgb, STRIDE))
        found, coordinates = (
            each[: len(rgb)].detach() for each in (findings.tokens, findings.coordinates)
        )
        tokens = self.projection(features).permute(0, 3, 1, 2) + self.found(found)
        own, others = map(channels_last, tokens.split([_OUTLINER_WIDTHS[2], _SCAN_WIDTHS[2]], 1))
        levels = self.unet(pixels, own + self.place(box_maps(place, *own.shape[2:])))
        mask, normals = self.head(levels[0]).split((1, 3), 1)
        normals = unit_normals(normals + normals.new_tensor([0, 0, 1])[:, None, None])
        return MaskOutput(levels, pixels, others, 4 * mask, normals, enlarged(coordinates))

    def refine(self, features: Tensor, mask: Tensor, rgb: Tensor) -> Tensor:
        """The mask's logits at the size of `rgb`, from the coarse features and logits under it."""
        mask = enlarged(mask, STRIDE)
        return mask + 4 * self.refiner(features, rgb, mask.detach().sigmoid())


class ScanDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, _, coarse = _SCAN_WIDTHS
        self.pixels = convolution(_OUTLINER_WIDTHS[0], fine)
        self.seen = convolution(_OUTLINER_WIDTHS[0], fine)
        self.body = convolution(BODY_CHANNELS + 5, fine)
        self.context = convolution(_OUTLINER_WIDTHS[2], coarse)
        self.unet = UNet(_SCAN_WIDTHS, attentions=3)
        self.head = Head(fine, 3 + sum(_FIELDS) + 2 * _PALETTE)
        self.refiner = Refiner(fine, 32, sum(_FIELDS[:4]))
        with torch.no_grad():  # equal colours of the palette would stay equal
            self.head.weight[-2 * _PALETTE : -_PALETTE].normal_(0, 0.1)

    def forward(
        self,
        outline: MaskOutput,
        rgb: Tensor,
        mask: Tensor,
        body: Tensor,
        distance: Tensor,
        intrinsics: Tensor,
    ) -> CoarseScan:
        """All is coarse: the photo and mask in 0..1, `body_maps`' two results, the intrinsics."""
        rays = pixel_rays(intrinsics, *mask.shape[2:])
        pixel_size = (distance / intrinsics[:, 0, 0] / 0.014).log()[:, None, None, None]
        given = [0.5 * body[:, :2], body[:, 2:], 2 * mask - 1, 3 * rays]
        given += [pixel_size.expand_as(mask), 4 * mask * (1 - mask)]
        fine = self.body(channels_last(torch.cat(given, 1).to(outline.pixels.dtype)))
        fine = fine + self.pixels(outline.pixels) + self.seen(outline.levels[0])
        features = self.unet(fine, outline.tokens + self.context(outline.levels[2]))[0]
        outputs = self.head(features).split((2, *_FIELDS, 1, _PALETTE, _PALETTE), 1)
        relief, normals, log_gain, glare, copy, tint, plain, regions, behind = outputs
        depth = distance[:, None, None, None] + RELIEF_METRES * (body[:, :2] + relief)
        normals = normals + normals.new_tensor([0, 0, 1, 0, 0, -1])[:, None, None]
        log_gain = 0.2 * log_gain + 0.3 * log_gain.mean(1, keepdim=True)  # light is mostly grey
        front = _delit(rgb, log_gain, glare).clamp(min=0)
        with full_precision(rgb.device):
            flat, back = _from_palette(front, mask, 3 * regions, 3 * (regions + behind))
        on_head = ((outline.coordinates[:, 1:2] - _NECK_METRES) / 0.02).sigmoid()
        # On plain cloth or skin, what is darker or lighter than its region is shading. Hues stay,
        # and so do a face's eyes and brows.
        evening = (flat.mean(1, keepdim=True) + 0.03) / (front.mean(1, keepdim=True) + 0.03)
        plain = (plain - 1).sigmoid() * (1 - on_head)
        log_gain = log_gain + plain * evening.log().clamp(-1.2, 1.2)
        copy = 2 * copy - 1 - 15 * on_head
        maps = torch.cat([normals, log_gain, glare, copy, back * (1 + 0.1 * tint)], 1)
        return CoarseScan(features, depth, Fields(maps), flat)

    def refine(self, features: Tensor, fields: Tensor, rgb: Tensor, mask: Tensor) -> Fields:
        """The fields at the size of the uint8 `rgb`, from the coarse maps under it."""
        normals, log_gain, rest = self.refiner(features, rgb, mask).split((6, 3, 2), 1)
        log_gain = 0.1 * log_gain + 0.3 * log_gain.mean(1, keepdim=True)
        detail = torch.cat([normals, log_gain, rest, torch.zeros_like(log_gain)], 1)
        return Fields(enlarged(fields, STRIDE) + detail)


def _from_palette(
    front: Tensor, mask: Tensor, regions: Tensor, back_regions: Tensor
) -> tuple[Tensor, Tensor]:
    """Both sides, painted with the mean colours of the front's regions: hair, skin, garments.

    Their tone is the person's own, and no face or print survives the averaging.
    """
    shares = regions.flatten(2).softmax(1)
    weights = shares * mask.flatten(2)
    palette = front.flatten(2) @ (weights / (weights.sum(2, keepdim=True) + 1e-4)).mT
    back = palette.detach() @ back_regions.flatten(2).softmax(1)
    return (palette @ shares).view_as(front), back.view_as(front)


class Decoders(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.dropout = nn.Dropout1d(0.15)
        self.finder = dense_pose.DensePoseHead(len(LAYERS) * WIDTH)
        self.outliner = MaskHead()
        self.scan = ScanDecoder()
        self.parser = Parser()
        self.orientation = OrientationHead()

    @property
    def device(self) -> torch.device:
        return self.finder.projection.weight.device

    def normalized(self, features: Tensor) -> Tensor:
        """(B, rows, columns, C) from the backbone's features."""
        normed = functional.layer_norm(
            features.to(current_dtype(features.device)), (WIDTH,)
        ).flatten(3)
        return normed * self.dropout(normed.new_ones(len(normed), normed.shape[3], 1)).mT[:, None]
