"""Running the networks on a photo: on all of it to detect people, then on one person's crop."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from ..networks import dense_pose
from ..networks.backbone import load_backbone
from ..networks.crops import CELL, Box, Crop, box_of, crop_around, place_of
from ..networks.decoders import Decoders, MaskOutput
from ..networks.dense_pose import CAMERA_UNITS, DensePoseOutput, heatmap_peaks
from ..networks.devices import mixed_precision
from ..networks.parser import ParserOutput
from ..networks.prototypes import human_share
from ..networks.tensors import as_batch, as_image
from .dense import Cells, Dense
from .lens import CameraGuess
from .person_detection import Votes, box_iou

_SMALLEST_PIECE = 0.01  # of the mask's largest
_TOUCHING_PIXELS = 6  # along the crop's edge, for the person to count as cut by it
_GROWTH = 0.12  # of the box's longer side
_MOST_WIDENINGS = 4
_LEAST_BOX_OVERLAP = 0.55  # of the box given and the mask's; below it, the look is taken again
_LEAST_CELLS = 10  # between two empty columns, to be someone and not a stray hand
_LIKE_HEIGHT = 0.7  # a sitter's shins, or a raised arm, are shorter beside the trunk
_SURE_PEAK = 0.9  # of a heatmap, within a cell of its peak


@dataclass(frozen=True, eq=False)
class Perception:
    """What one look at a person gives, and keeps for their scan."""

    mask: Array  # (H, W) uint8 at the photo's size: the confidence, above 127 on the person
    presence: float  # the chance that the box holds a person
    human_share: float  # of the mask: what the backbone takes for part of someone
    dense: Dense
    camera: CameraGuess
    crop: Crop
    crop_rgb: Array
    outline: MaskOutput
    parsed: ParserOutput


@dataclass(frozen=True, eq=False)
class BodyPerception:
    """The part of a `Perception` that tracking needs. Its cells have no normals."""

    votes: Votes  # of anyone in the crop
    presence: float
    human_share: float
    dense: Dense
    camera: CameraGuess
    crop: Crop
    crop_rgb: Array
    features: Tensor


@dataclass(frozen=True, eq=False)
class Overview:
    """What one look at a whole photo gives."""

    votes: Votes
    camera: CameraGuess
    log_turns: Array  # (4,) log chances of the counter-clockwise quarter turns it has undergone


@torch.inference_mode()
def detect_people(rgb: Array, network: Decoders) -> Overview:
    """Detect people in an (H, W, 3) uint8 photo, as votes for boxes, and guess its camera."""
    size = rgb.shape[1], rgb.shape[0]
    crop = crop_around((0, 0, *size), size)
    crop_rgb = crop.take_photo(rgb)
    features = load_backbone(network.device).features(crop_rgb)
    with mixed_precision(network.device):
        inputs = _inputs(features, crop_rgb, (0, 0, *size), crop, network)
        found, turns = network.finder(*inputs), network.orientation(inputs[0])
    return Overview(_votes(found, crop), _camera(found, crop), _first(turns.log_softmax(1)))


def _votes(found: DensePoseOutput, crop: Crop) -> Votes:
    pixels, chances = crop.cell_centres(dense_pose.STRIDE), expit(as_image(found.people))[..., 0]
    reaches = np.expm1(as_image(found.reaches)).clip(0) * _spacing(crop) * (-1, -1, 1, 1)
    boxes = (np.tile(pixels, 2) + reaches).clip(0, crop.photo_size * 2)
    kept = (chances > 0.5) & crop.shows(pixels)
    boxes[..., ::2] = boxes[..., ::2].clip(*_walls(kept, pixels[0, :, 0])[..., None])
    return Votes(boxes[kept], chances[kept], pixels[kept])


def _walls(anyone: Array, across: Array) -> Array:
    """(2, w) the left and right that no box of a column passes: the gaps between people.

    The network's boxes of people in a row reach over their neighbours, who would then merge.
    `anyone` is (h, w) cells, whose columns lie at `across`.
    """
    counts = anyone.sum(0)
    counts = counts * ~_valleys(counts)
    pieces = np.split(np.arange(len(across)), np.flatnonzero(counts == 0))
    people = [each[counts[each] > 0] for each in pieces if counts[each].sum() >= _LEAST_CELLS]
    gaps = [(across[left[-1]] + across[right[0]]) / 2 for left, right in pairwise(people)]
    walls, places = np.array([-np.inf, *gaps, np.inf]), np.searchsorted(gaps, across)
    return np.array([walls[places], walls[places + 1]])


def _valleys(counts: Array) -> Array:
    """Which columns lie between two people of like height who touch, by each column's cells."""
    reach = max(counts.max() // 4, 1)  # from a person's side to their middle, with room to spare
    around = sliding_window_view(np.pad(counts, reach), 2 * reach + 1)
    lower, higher = np.sort([around[:, :reach].max(1), around[:, reach + 1 :].max(1)], 0)
    is_least = counts == around[:, reach - 1 : reach + 2].min(1)
    return is_least & (2 * counts <= lower) & (lower >= _LIKE_HEIGHT * higher)


@torch.inference_mode()
def perceive_person(rgb: Array, box: Box, network: Decoders) -> Perception:
    """Segment the person in a box (left, top, right, bottom) of a photo, with their dense cues."""
    low, high = np.clip(np.reshape(box, (2, 2)), 0, (rgb.shape[1], rgb.shape[0]))
    if not (high - low >= 1).all():
        raise BodycastError("The person's box is empty, or outside the photo.")
    perception = _look(rgb, np.concatenate([low, high]), network)
    seen = box_of(perception.mask > 127)
    if 0 < box_iou(seen[None], np.concatenate([low, high])[None]) < _LEAST_BOX_OVERLAP:
        perception = _look(rgb, seen, network)
    for _ in range(_MOST_WIDENINGS):
        if (wider := _widened(perception)) is None:
            break
        perception = _look(rgb, wider, network)
    return perception


@torch.inference_mode()
def perceive_body(rgb: Array, box: Box, network: Decoders) -> BodyPerception:
    """Find the dense cues of the person in a box, in one look and without their mask."""
    crop = crop_around(box, (rgb.shape[1], rgb.shape[0]))
    crop_rgb = crop.take_photo(rgb)
    features = load_backbone(network.device).features(crop_rgb)
    with mixed_precision(network.device):
        found = network.finder(*_inputs(features, crop_rgb, box, crop, network))
    on_body = 1 - found.parts.softmax(1)[:, :1]
    no_normals = on_body.new_zeros(1, 3, *on_body.shape[2:])
    return BodyPerception(
        _votes(found, crop),
        float(found.presence.sigmoid()),
        human_share(features, as_image(functional.avg_pool2d(on_body, 2))[..., 0]),
        _dense(found, no_normals, crop),
        _camera(found, crop),
        crop,
        crop_rgb,
        features,
    )


def _inputs(
    features: Tensor, crop_rgb: Array, box: Box, crop: Crop, network: Decoders
) -> tuple[Tensor, Tensor, Tensor]:
    place = torch.from_numpy(place_of(box, crop))[None].to(network.device)
    return network.normalized(features[None]), as_batch(crop_rgb, network.device), place


def _look(rgb: Array, box: Array, network: Decoders) -> Perception:
    crop = crop_around(box, (rgb.shape[1], rgb.shape[0]))
    crop_rgb = crop.take_photo(rgb)
    features = load_backbone(network.device).features(crop_rgb)
    with mixed_precision(network.device):
        normalized, pixels, place = _inputs(features, crop_rgb, box, crop, network)
        found = network.finder(normalized, pixels, place)
        outline = network.outliner(normalized, found, pixels, place)
        logits = network.outliner.refine(outline.levels[0], outline.mask, pixels)
        parsed = network.parser(normalized, pixels, place)
    return Perception(
        _photo_mask(logits, crop),
        float(found.presence.sigmoid()),
        human_share(features, as_image(functional.avg_pool2d(logits.sigmoid(), CELL))[..., 0]),
        _dense(found, functional.avg_pool2d(outline.normals, 2), crop),
        _camera(found, crop),
        crop,
        crop_rgb,
        outline,
        parsed,
    )


def _dense(found: DensePoseOutput, normals: Tensor, crop: Crop) -> Dense:
    pixels, parts = crop.cell_centres(dense_pose.STRIDE), as_image(found.parts.softmax(1))
    on_body = (parts[..., 0] < 0.5) & crop.shows(pixels)

    def at_cells(maps: Tensor) -> Array:
        return as_image(maps)[on_body].astype(float)

    cells = Cells(
        pixels=pixels[on_body],
        bones=parts[on_body, 1:].argmax(1),
        certainty=parts[on_body, 1:].max(1),
        coordinates=at_cells(found.coordinates),
        axes=at_cells(found.axes).reshape(-1, 2, 3),
        relief=at_cells(found.relief)[:, 0],
        spreads=at_cells(found.log_spreads.exp()),
        normals=at_cells(normals) * (1, -1, -1),
    )
    places, shares = (_first(each) for each in heatmap_peaks(found.heatmaps, found.offsets))
    off_middle = np.abs(cells.coordinates[:, 0])
    sides = np.abs(at_cells((found.on_left / 2).tanh())[:, 0])
    in_view, half = expit(_first(found.in_view)), np.array([crop.width, crop.height]) / 2
    beyond_spreads = np.exp(_first(found.beyond_log_spread))[:, 0] * half.mean()
    return Dense(
        cells=cells,
        spacing=_spacing(crop),
        joints=(places + 1) / 2 * (crop.width, crop.height) + (crop.left, crop.top),
        joint_confidence=(shares / _SURE_PEAK).clip(0, 1) * in_view,
        beyond=(_first(found.beyond) + 1) * half + (crop.left, crop.top),
        beyond_weights=(in_view < 0.1) / beyond_spreads,
        side_certainty=float(sides @ off_middle / (off_middle.sum() + 1e-9)),
        build=_first(found.build),
        build_spread=np.exp(_first(found.build_log_spread)),
        masculine=float(found.masculine.sigmoid()),
    )


def _camera(found: DensePoseOutput, crop: Crop) -> CameraGuess:
    log_focal, pitch, roll = _first(found.camera)
    return CameraGuess(
        np.array([log_focal + np.log(np.hypot(crop.width, crop.height)), pitch, roll]),
        np.exp(_first(found.camera_log_spread)) * CAMERA_UNITS,
        crop.top + crop.height / 2,
    )


def _spacing(crop: Crop) -> float:
    return float(dense_pose.STRIDE / crop.from_photo[0, 0])


def _first(batch: Tensor) -> Array:
    return batch[0].cpu().numpy().astype(float)


def _widened(perception: Perception) -> Array | None:
    """A larger box, if the crop cut the person where the photo goes on."""
    rows, columns = perception.crop.in_photo
    person, (height, width) = perception.mask > 127, perception.mask.shape
    seen = person[rows, columns]
    edges = np.array([each.sum() for each in (seen[:, 0], seen[0], seen[:, -1], seen[-1])])
    room = np.array([columns.start, rows.start, width - columns.stop, height - rows.stop])
    cut = (edges * perception.crop.from_photo[0, 0] > _TOUCHING_PIXELS) & (room > 0)
    if not cut.any():
        return None
    box = box_of(person)
    box += cut * (-1, -1, 1, 1) * _GROWTH * (box[2:] - box[:2]).max()
    return box.clip(0, (width, height) * 2)


def _photo_mask(logits: Tensor, crop: Crop) -> Array:
    """Make the photo's mask, without specks. An occluder may cut it into pieces, which stay."""
    values = logits[0, 0].cpu().numpy()
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats((values > 0).view(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    specks = areas < _SMALLEST_PIECE * areas[1:].max(initial=0)
    values = np.where(specks[pieces], -np.abs(values), values)
    mask = np.zeros(crop.photo_size[::-1], np.uint8)
    mask[crop.in_photo] = 255.5 * expit(crop.restore(values))
    return mask
