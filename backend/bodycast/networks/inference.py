"""Running the networks on a photo: `perceive` before the fit, and `scan_maps` after it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.scan import ScanMaps

from ..raster import rasterize_mesh
from .backbone import load_backbone
from .conditioning import body_maps
from .crops import STRIDE, Box, Crop, box_of, crop_around, mean_colours, place_of, resized
from .decoders import Decoders, Fields, Percept
from .delta import depth_to_normals
from .devices import choose_device, mixed_precision
from .faces import with_fitted_face
from .generators import Generators
from .hub import DINOV2
from .relief import emboss
from .restoring import restore_maps, spread
from .weights import RUN_FILE, SHIPPED, Architecture, Network, read_weights

_SMALLEST_PIECE = 0.01  # of the mask's largest
_TOUCHING_PIXELS = 6  # along the crop's edge, for the person to count as cut by it
_GROWTH = 0.12  # of the box's longer side
_MOST_WIDENINGS = 4


@dataclass(frozen=True, eq=False)
class Perception:
    """What one look at a person gives, and keeps for their scan."""

    mask: Array  # (H, W) uint8 at the photo's size: the confidence, above 127 on the person
    crop: Crop
    crop_rgb: Array
    network: Network
    device: torch.device
    found: Percept | Tensor  # the first decoder's heads; or, from the paper's generator, depth


def load(weights: Path | None = None, device: str = "auto") -> tuple[Network, Architecture]:
    """The network, kept between calls until its file changes."""
    path = weights or SHIPPED
    path = path / RUN_FILE if path.is_dir() else path
    return _load(path, path.exists() and path.stat().st_mtime_ns, choose_device(device))


@lru_cache(2)
def _load(path: Path, changed: int, device: torch.device) -> tuple[Network, Architecture]:
    network, architecture = read_weights(path)
    return network.to(device), architecture


@torch.inference_mode()
def perceive(
    rgb: Array,
    box: Box,
    *,
    weights: Path | None = None,
    device: str = "auto",
    progress: Callable[[float, str], None] = lambda share, step: None,
) -> Perception:
    """The person in a box (left, top, right, bottom) of an (H, W, 3) uint8 photo."""
    size, where = (rgb.shape[1], rgb.shape[0]), choose_device(device)
    low, high = np.clip(np.reshape(box, (2, 2)), 0, size)
    if not (high - low >= 1).all():
        raise BodycastError("The person's box is empty, or outside the photo.")
    network, architecture = load(weights, device)
    if isinstance(network, Generators):
        crop = crop_around((0, 0, *size), size, architecture.frame)
        crop_rgb = crop.take_photo(rgb)
        with mixed_precision(where):
            logits, depth = network.geometry(_batch(crop_rgb, where))
        return Perception(_photo_mask(logits, crop), crop, crop_rgb, network, where, depth)
    if not DINOV2.is_cached:
        progress(0.0, f"Downloading the backbone, once ({DINOV2.megabytes} MB)")
    load_backbone(where)
    progress(0.5, "Outlining the person")
    perception = _look(rgb, np.concatenate([low, high]), network, where)
    for _ in range(_MOST_WIDENINGS):
        if (wider := _widened(perception)) is None:
            break
        perception = _look(rgb, wider, network, where)
    return perception


def _look(rgb: Array, box: Array, network: Decoders, device: torch.device) -> Perception:
    crop = crop_around(box, (rgb.shape[1], rgb.shape[0]))
    crop_rgb = crop.take_photo(rgb)
    features, pixels = load_backbone(device).features(crop_rgb)[None], _batch(crop_rgb, device)
    place = torch.from_numpy(place_of(box, crop))[None].to(device)
    with mixed_precision(device):
        percept = network.perception(features, pixels, place)
        logits = network.perception.refine(percept.levels[0], percept.mask, pixels)
    return Perception(_photo_mask(logits, crop), crop, crop_rgb, network, device, percept)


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
    """Without specks. An occluder may cut the person into pieces, which stay."""
    values = logits[0, 0].cpu().numpy()
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats((values > 0).view(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    specks = areas < _SMALLEST_PIECE * areas[1:].max(initial=0)
    values = np.where(specks[pieces], -np.abs(values), values)
    mask = np.zeros(crop.photo_size[::-1], np.uint8)
    mask[crop.in_photo] = 255.5 * expit(crop.restore(values))
    return mask


@torch.inference_mode()
def scan_maps(
    perception: Perception,
    rgb: Array,
    mask: Array,
    intrinsics: Array,
    body_vertices_camera: Array,
    body_faces: Array,
) -> ScanMaps:
    """The scan within an (H, W) uint8 mask, in the frame of the fitted body."""
    crop, network, person = perception.crop, perception.network, mask > 127
    crop_mask = crop.take(person * np.uint8(255))
    if not (crop_mask > 127).any():
        raise BodycastError("The mask shows no person to scan.")
    body = body_vertices_camera, body_faces, crop.from_photo @ intrinsics
    if isinstance(network, Generators):
        depth, normals, albedo = _by_generators(network, perception, crop_mask, *body)
    else:
        depth, normals, albedo = _by_decoders(network, perception, rgb, crop_mask, *body)
    return restore_maps(crop, person, spread(depth, crop_mask > 127), normals, albedo)


def _by_decoders(
    network: Decoders,
    perception: Perception,
    rgb: Array,
    mask: Array,
    vertices_camera: Array,
    faces: Array,
    intrinsics: Array,
) -> tuple[Array, Array, Array]:
    """(h, w, 2) depth of the crop, then (H, W, 6) normals and albedo of its part of the photo."""
    crop, device, percept = perception.crop, perception.device, perception.found
    assert isinstance(percept, Percept)
    size = crop.size[0] // STRIDE, crop.size[1] // STRIDE
    coarse_intrinsics = np.diag([1 / STRIDE, 1 / STRIDE, 1]) @ intrinsics
    body, distance = body_maps(vertices_camera, faces, coarse_intrinsics, size)
    coarse_mask = resized(mask, size)
    with mixed_precision(device):
        scan = network.scan(
            percept,
            _batch(mean_colours(perception.crop_rgb, mask), device) / 255,
            _batch(coarse_mask[..., None], device) / 255,
            *(
                torch.tensor(each, dtype=torch.float32, device=device)[None]
                for each in (body, distance, coarse_intrinsics)
            ),
        )
        fields = network.scan.refine(
            scan.features,
            scan.fields.maps,
            _batch(perception.crop_rgb, device),
            _batch(mask[..., None], device) / 255,
        )
    maps = fields.maps[0].cpu().numpy()
    front, back = np.split(_image(fields.normals), 2, 2)
    coordinates = resized(_image(percept.coordinates), crop.size)
    front = with_fitted_face(front, coordinates, vertices_camera, faces, intrinsics)
    maps[:3] = front.transpose(2, 0, 1)
    coarse = spread(_image(scan.depth).clip(0.05), coarse_mask >= min(77, coarse_mask.max()))
    depth = [
        emboss(resized(coarse[..., side], crop.size), normals, mask > 127, intrinsics)
        for side, normals in enumerate((front, back))
    ]
    restored = Fields(torch.from_numpy(np.stack([crop.restore(each) for each in maps]))[None])
    albedo, _ = restored.albedo(_batch(rgb[crop.in_photo], torch.device("cpu")) / 255)
    return np.dstack(depth), _image(restored.normals), _image(albedo)


def _by_generators(
    network: Generators,
    perception: Perception,
    mask: Array,
    vertices_camera: Array,
    faces: Array,
    intrinsics: Array,
) -> tuple[Array, Array, Array]:
    """The same from the paper's networks, whose depth has to be scaled to the body's (§3.3)."""
    crop, device, depth = perception.crop, perception.device, perception.found
    assert isinstance(depth, Tensor)
    with mixed_precision(device):
        albedo = network.albedo(_batch(perception.crop_rgb, device))
    camera = torch.tensor(intrinsics, dtype=torch.float32, device=device)[None]
    normals = depth_to_normals(depth, _batch(mask[..., None], device) > 127, camera)
    body, maps = rasterize_mesh(vertices_camera, faces, intrinsics, crop.size), _image(depth)
    both = body.covered & (mask > 127)
    scale = np.median(body.depth[both] / maps[both, 0]) if both.any() else 1
    return scale * maps, crop.restore(_image(normals)), crop.restore(_image(albedo))


def _batch(image: Array, device: torch.device) -> Tensor:
    return torch.tensor(image, device=device).permute(2, 0, 1).contiguous()[None]


def _image(batch: Tensor) -> Array:
    return batch[0].permute(1, 2, 0).cpu().numpy()
