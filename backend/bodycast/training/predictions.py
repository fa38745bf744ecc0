"""Running either kind of network on a batch, so that one set of losses serves both."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..networks.crops import STRIDE
from ..networks.decoders import Decoders, MaskOutput
from ..networks.delta import depth_to_normals
from ..networks.dense_pose import DensePoseOutput
from ..networks.generators import Generators
from ..networks.parser import ParserOutput
from ..networks.weights import Network
from .examples import DecoderExample, Example, Truth


@dataclass(frozen=True, eq=False)
class Maps:
    """What a network made at one scale, beside the truth there. It may lack some kinds."""

    rgb: Tensor  # in 0..1
    truth: Truth
    mask: Tensor | None = None  # logits
    normals: Tensor | None = None
    albedo: Tensor | None = None
    copied: Tensor | None = None


@dataclass(frozen=True, eq=False)
class Parsed:
    """The outputs of what reads the backbone alone."""

    output: ParserOutput
    window: Tensor  # the front's logits in the windows, at full size
    true_window: Tensor
    turns: Tensor  # logits


@dataclass(frozen=True, eq=False)
class Prediction:
    whole: Maps  # of the whole crop, at the depth's size
    window: Maps  # of a part, at full size
    depth: Tensor
    true_depth: Tensor
    depth_normals: Tensor  # from the δ layer
    true_depth_normals: Tensor
    findings: DensePoseOutput | None = (
        None  # of the whole batch; the rest may be of its first samples
    )
    outline: MaskOutput | None = None
    flat: Tensor | None = None
    parsed: Parsed | None = None


@dataclass(frozen=True)
class Windows:
    """One window in each example of a batch."""

    corners: list[tuple[int, int]]  # top and left, in multiples of STRIDE
    height: int
    width: int

    @staticmethod
    def draw(batch: Example, side: int | None, rng: np.random.Generator) -> "Windows":
        """Squares on the person; or, without a side, the whole crops."""
        count, _, height, width = batch.truth.shape
        if side is None:
            return Windows([(0, 0)] * count, height, width)
        extent, corners = np.minimum(side, (height, width)), []
        for mask in batch.truth[:, 0, ::8, ::8].cpu().numpy():
            places = 8 * np.argwhere(mask >= mask.max() // 2)
            corner = rng.choice(places) + rng.integers(-side // 4, side // 4, 2) - extent // 2
            top, left = corner.clip(0, (height, width) - extent) // STRIDE * STRIDE
            corners.append((int(top), int(left)))
        return Windows(corners, int(extent[0]), int(extent[1]))

    def of(self, maps: Tensor, stride: int = 1) -> Tensor:
        rows, columns = self.height // stride, self.width // stride
        return torch.stack(
            [
                each.narrow(1, top // stride, rows).narrow(2, left // stride, columns)
                for each, (top, left) in zip(maps.unbind(), self.corners, strict=True)
            ]
        )

    def of_features(self, maps: Tensor) -> Tensor:
        """The same of coarse channels-last maps, which stay channels-last."""
        rows, columns = self.height // STRIDE, self.width // STRIDE
        parts = [
            each.narrow(0, top // STRIDE, rows).narrow(1, left // STRIDE, columns)
            for each, (top, left) in zip(maps.permute(0, 2, 3, 1), self.corners, strict=True)
        ]
        return torch.stack(parts).permute(0, 3, 1, 2)


def predict(
    network: Network, batch: Example, window: int | None, rng: np.random.Generator
) -> Prediction:
    """Run the network. Only views with surfaces go past the dense-pose head, which needs more."""
    if isinstance(network, Generators):
        return _by_generators(network, batch, Windows.draw(batch, window, rng))
    assert isinstance(batch, DecoderExample)
    features = network.normalized(batch.features)
    findings = network.finder(features, batch.rgb, batch.place)
    windows, misfit = Windows.draw(batch, window, rng), int(rng.integers(batch.bodies.shape[1]))
    parsed, surfaces = parse(network, batch, features, windows), len(batch.truth)
    batch, features = batch.map(lambda each: each[:surfaces]), features[:surfaces]
    outline = network.outliner(features, findings, batch.rgb, batch.place)
    made = _by_decoders(network, batch, outline, windows, misfit)
    return replace(made, findings=findings, parsed=parsed)


def parse(network: Decoders, batch: DecoderExample, features: Tensor, windows: Windows) -> Parsed:
    """Run the heads that read the backbone alone. The windows are in the batch's first views."""
    found, first = network.parser(features, batch.rgb, batch.place), slice(len(windows.corners))
    refined = network.parser.refine(
        windows.of_features(found.features[first]),
        windows.of(found.front[first], STRIDE),
        windows.of(batch.rgb[first]),
    )
    return Parsed(found, refined, windows.of(batch.parsing[first]), network.orientation(features))


def _by_generators(network: Generators, batch: Example, windows: Windows) -> Prediction:
    """Geometry on the whole picture and albedo on a window, as in §4.1."""
    truth, rgb = Truth.unpack(batch.truth), windows.of(batch.rgb)
    mask, depth = network.geometry(batch.rgb)
    return Prediction(
        whole=Maps(batch.rgb / 255, truth, mask),
        window=Maps(rgb / 255, Truth.unpack(windows.of(batch.truth)), albedo=network.albedo(rgb)),
        depth=depth,
        true_depth=batch.depth,
        depth_normals=depth_to_normals(depth, truth.known > 0, batch.intrinsics),
        true_depth_normals=truth.normals,
    )


def _by_decoders(
    network: Decoders, batch: DecoderExample, outline: MaskOutput, windows: Windows, misfit: int
) -> Prediction:
    coarse_truth, coarse_rgb = Truth.unpack(batch.coarse_truth), batch.coarse_rgb / 255
    body, distance = batch.bodies[:, misfit].float(), batch.distances[:, misfit]
    scan = network.scan(outline, coarse_rgb, coarse_truth.mask, body, distance, batch.intrinsics)

    truth, rgb = Truth.unpack(windows.of(batch.truth)), windows.of(batch.rgb)
    mask = network.outliner.refine(
        windows.of_features(outline.levels[0]), windows.of(outline.mask, STRIDE), rgb
    )
    fields = network.scan.refine(
        windows.of_features(scan.features), windows.of(scan.fields.maps, STRIDE), rgb, truth.mask
    )
    known, coarse = coarse_truth.known > 0, scan.fields
    return Prediction(
        whole=Maps(
            coarse_rgb, coarse_truth, outline.mask, coarse.normals, *coarse.albedo(coarse_rgb)
        ),
        window=Maps(rgb / 255, truth, mask, fields.normals, *fields.albedo(rgb / 255)),
        depth=scan.depth,
        true_depth=batch.depth,
        depth_normals=depth_to_normals(scan.depth, known, batch.intrinsics),
        # At this size, mean normals would leave out the steps between limbs.
        true_depth_normals=depth_to_normals(batch.depth, known, batch.intrinsics),
        outline=outline,
        flat=scan.flat,
    )
