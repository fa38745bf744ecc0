"""The default network: two decoders on one pass of the frozen backbone.

The first sees only the photo. The second also sees the mask and the fitted body. Both work on
coarse maps, a quarter of the crop's size, and a refiner brings what needs it to full size.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from bodycast_core.skeleton import BODY_JOINT_COUNT, JOINT_NAMES

from .backbone import LAYERS, WIDTH
from .conditioning import BODY_CHANNELS, RELIEF_METRES
from .crops import STRIDE
from .delta import pixel_rays, unit_normals
from .devices import full_precision
from .layers import Head, Refiner, UNet, channels_last, convolution, enlarged, log_colours

KEYPOINT_NAMES = (
    *("nose", "left_eye", "right_eye", "left_ear", "right_ear"),
    *JOINT_NAMES[:BODY_JOINT_COUNT],
)
BUILD_COMPONENTS = 12  # the leading shape coefficients of the neutral open body
CAMERA_UNITS = (0.5, 0.2, 0.05)  # about the spread of each of `Percept.camera`
_PALETTE = 12
_NECK_METRES = 0.55  # on the open body's template. Nothing above it is copied to the back
_FAINTEST_COPY = 0.25
_PERCEPTION_WIDTHS, _SCAN_WIDTHS = (32, 64, 160), (48, 80, 160)
_FIELDS = (6, 3, 1, 1, 3)  # normals, log gain, glare, copy, the back's own colour


@dataclass(frozen=True, eq=False)
class Percept:
    """What the first decoder finds. Maps are coarse: (B, C, h, w)."""

    levels: list[Tensor]  # its features, at 1/4, 1/8 and 1/16
    pixels: Tensor  # the photo's own features at 1/4
    tokens: Tensor  # the backbone's, projected for the second decoder
    mask: Tensor  # 1 logit: the person in the box
    people: Tensor  # 1 logit: anyone
    coordinates: Tensor  # 3: the bare body's point, on the open body's template, in metres
    log_spread: Tensor  # 1: the logarithm of the coordinates' expected error on each axis
    normals: Tensor  # 3: the front's
    heatmaps: Tensor  # (B, 27, h/2, w/2) logits over the crop, in the order of KEYPOINT_NAMES
    in_view: Tensor  # (B, 27) logits: the keypoint is in the crop and the photo
    presence: Tensor  # (B,) logit: the box holds a person
    build: Tensor  # (B, 12)
    camera: Tensor  # (B, 3): log(focal / crop's diagonal); pitch at the crop's centre; roll


def keypoint_places(heatmaps: Tensor) -> Tensor:
    """(B, K, 2) x and y, from -1 to 1 across the crop: the mean around each heatmap's peak."""
    rows, columns = heatmaps.shape[2:]
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    cells = torch.stack([x, y], 2).flatten(0, 1).to(heatmaps)
    logits = heatmaps.flatten(2)
    far = (cells - cells[logits.argmax(2)][:, :, None]).abs().amax(3) > 2
    mean = (logits.masked_fill(far, -torch.inf).softmax(2)[..., None] * cells).sum(2)
    return (2 * mean + 1) / cells.new_tensor([columns, rows]) - 1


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


class PerceptionDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = _PERCEPTION_WIDTHS
        self.projection = nn.Linear(len(LAYERS) * WIDTH, coarse + _SCAN_WIDTHS[2])
        self.dropout = nn.Dropout1d(0.15)
        self.place = convolution(6, coarse)
        self.stem = nn.Sequential(
            convolution(3 * STRIDE**2, fine), nn.SiLU(), convolution(fine, fine, 3)
        )
        self.unet = UNet(_PERCEPTION_WIDTHS, blocks=2)
        self.dense = Head(fine, 9)
        self.keypoints = Head(middle, len(KEYPOINT_NAMES))
        self.summary = convolution(coarse, coarse)
        self.facts = Head(coarse, len(KEYPOINT_NAMES) + 1 + BUILD_COMPONENTS + 3)
        self.refiner = Refiner(fine, 24, 1)

    def forward(self, features: Tensor, rgb: Tensor, place: Tensor) -> Percept:
        """From the backbone's features, (B, 3, H, W) uint8 crops and (B, 4) places of the box."""
        pixels = self.stem(log_colours(channels_last(functional.pixel_unshuffle(rgb, STRIDE))))
        normed = functional.layer_norm(features.to(pixels.dtype), (WIDTH,)).flatten(3)
        normed = (
            normed * self.dropout(normed.new_ones(len(normed), normed.shape[3], 1)).mT[:, None]
        )
        tokens = self.projection(normed).permute(0, 3, 1, 2)
        own, others = map(channels_last, tokens.split([_PERCEPTION_WIDTHS[2], _SCAN_WIDTHS[2]], 1))
        levels = self.unet(pixels, own + self.place(_box_maps(place, *own.shape[2:])))
        mask, people, coordinates, log_spread, normals = self.dense(levels[0]).split(
            (1, 1, 3, 1, 3), 1
        )
        summary = functional.silu(self.summary(levels[2])).mean((2, 3), keepdim=True)
        in_view, presence, build, camera = (
            self.facts(summary).flatten(1).split((len(KEYPOINT_NAMES), 1, BUILD_COMPONENTS, 3), 1)
        )
        return Percept(
            levels=levels,
            pixels=pixels,
            tokens=others,
            mask=4 * mask,
            people=4 * people,
            coordinates=0.3 * coordinates,
            log_spread=log_spread - 2,
            normals=unit_normals(normals + normals.new_tensor([0, 0, 1])[:, None, None]),
            heatmaps=4 * self.keypoints(levels[1]),
            in_view=in_view,
            presence=presence[:, 0],
            build=build,
            camera=camera * camera.new_tensor(CAMERA_UNITS),
        )

    def refine(self, features: Tensor, mask: Tensor, rgb: Tensor) -> Tensor:
        """The mask's logits at the size of `rgb`, from the coarse features and logits under it."""
        mask = enlarged(mask, STRIDE)
        return mask + 4 * self.refiner(features, rgb, mask.detach().sigmoid())


def _box_maps(place: Tensor, rows: int, columns: int) -> Tensor:
    """(B, 6, rows, columns): where each token is in the box, and how far from its sides."""
    maps = []
    for axis, count in enumerate((columns, rows)):
        low, high = place[:, axis, None], place[:, axis + 2, None]
        at = (torch.arange(count, device=place.device) + 0.5) / count
        across = ((2 * at - low - high) / (high - low + 1e-3)).clamp(-2, 2)
        for each in (across, (count * (at - low) / 2).tanh(), (count * (high - at) / 2).tanh()):
            maps.append(each.unsqueeze(1 + axis).expand(-1, rows, columns))
    return channels_last(torch.stack(maps, 1))


class ScanDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, _, coarse = _SCAN_WIDTHS
        self.pixels = convolution(_PERCEPTION_WIDTHS[0], fine)
        self.seen = convolution(_PERCEPTION_WIDTHS[0], fine)
        self.body = convolution(BODY_CHANNELS + 5, fine)
        self.context = convolution(_PERCEPTION_WIDTHS[2], coarse)
        self.unet = UNet(_SCAN_WIDTHS, blocks=3)
        self.head = Head(fine, 3 + sum(_FIELDS) + 2 * _PALETTE)
        self.refiner = Refiner(fine, 32, sum(_FIELDS[:4]))
        with torch.no_grad():  # equal colours of the palette would stay equal
            self.head.weight[-2 * _PALETTE : -_PALETTE].normal_(0, 0.1)

    def forward(
        self,
        percept: Percept,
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
        fine = self.body(channels_last(torch.cat(given, 1).to(percept.pixels.dtype)))
        fine = fine + self.pixels(percept.pixels) + self.seen(percept.levels[0])
        features = self.unet(fine, percept.tokens + self.context(percept.levels[2]))[0]
        outputs = self.head(features).split((2, *_FIELDS, 1, _PALETTE, _PALETTE), 1)
        relief, normals, log_gain, glare, copy, tint, plain, regions, behind = outputs
        depth = distance[:, None, None, None] + RELIEF_METRES * (body[:, :2] + relief)
        normals = normals + normals.new_tensor([0, 0, 1, 0, 0, -1])[:, None, None]
        log_gain = 0.2 * log_gain + 0.3 * log_gain.mean(1, keepdim=True)  # light is mostly grey
        front = _delit(rgb, log_gain, glare).clamp(min=0)
        with full_precision(rgb.device):
            flat, back = _from_palette(front, mask, 3 * regions, 3 * (regions + behind))
        on_head = ((percept.coordinates[:, 1:2].detach() - _NECK_METRES) / 0.02).sigmoid()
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
        self.perception = PerceptionDecoder()
        self.scan = ScanDecoder()
