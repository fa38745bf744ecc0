"""The scan's maps: the networks' last step, after the fit."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.records.scan import ScanMaps

from ..geometry.raster import rasterize_mesh
from ..networks.conditioning import body_maps
from ..networks.crops import STRIDE, Crop, crop_around, mean_colours, resized
from ..networks.decoders import Decoders, Fields
from ..networks.delta import depth_to_normals
from ..networks.devices import mixed_precision
from ..networks.generators import Generators
from ..networks.loading import Networks
from ..networks.tensors import as_batch, as_image
from ..perception.inference import Perception
from .face_normals import with_fitted_face
from .normal_integration import integrate_normals
from .upsampling import Looks, nearest_fill, restore_maps


class _Body(NamedTuple):
    vertices_camera: Array
    faces: Array
    intrinsics: Array  # of the crop


@torch.inference_mode()
def scan_maps(
    networks: Networks,
    perception: Perception,
    rgb: Array,
    mask: Array,
    intrinsics: Array,
    body_vertices_camera: Array,
    body_faces: Array,
) -> ScanMaps:
    """Predict the scan's maps within an (H, W) uint8 mask, in the frame of the fitted body."""
    size, person = perception.crop.photo_size, mask > 127
    crop = (
        crop_around((0, 0, *size), size, networks.frame)
        if networks.generators
        else perception.crop
    )
    crop_mask = crop.take(person * np.uint8(255))
    if not (crop_mask > 127).any():
        raise BodycastError("The mask shows no person to scan.")
    body = _Body(body_vertices_camera, body_faces, crop.from_photo @ intrinsics)
    if networks.generators:
        depth, looks = _by_generators(networks.generators, crop, rgb, crop_mask, body)
    else:
        depth, looks = _by_decoders(networks.decoders, perception, rgb, crop_mask, body)
    return restore_maps(crop, person, nearest_fill(depth, crop_mask > 127), looks)


def _by_decoders(
    network: Decoders,
    perception: Perception,
    rgb: Array,
    mask: Array,
    body: _Body,
) -> tuple[Array, Looks]:
    """(h, w, 2) depth of the crop, and the normals and albedo at the photo's own resolution."""
    crop, device, outline = perception.crop, network.device, perception.outline
    size = crop.size[0] // STRIDE, crop.size[1] // STRIDE
    coarse_intrinsics = np.diag([1 / STRIDE, 1 / STRIDE, 1]) @ body.intrinsics
    given, distance = body_maps(body.vertices_camera, body.faces, coarse_intrinsics, size)
    coarse_mask = resized(mask, size)
    with mixed_precision(device):
        scan = network.scan(
            outline,
            as_batch(mean_colours(perception.crop_rgb, mask), device) / 255,
            as_batch(coarse_mask[..., None], device) / 255,
            *(
                torch.tensor(each, dtype=torch.float32, device=device)[None]
                for each in (given, distance, coarse_intrinsics)
            ),
        )
        fields = network.scan.refine(
            scan.features,
            scan.fields.maps,
            as_batch(perception.crop_rgb, device),
            as_batch(mask[..., None], device) / 255,
        )
    maps = fields.maps[0].cpu().numpy()
    front, back = np.split(as_image(fields.normals), 2, 2)
    coordinates = resized(as_image(outline.coordinates), crop.size)
    front = with_fitted_face(front, coordinates, *body)
    maps[:3] = front.transpose(2, 0, 1)
    coarse = nearest_fill(
        as_image(scan.depth).clip(0.05), coarse_mask >= min(77, coarse_mask.max())
    )
    rough = [resized(coarse[..., side], crop.size) for side in (0, 1)]
    integrate = partial(integrate_normals, mask=mask > 127, intrinsics=body.intrinsics)
    with ThreadPoolExecutor(2) as pool:
        depth = list(pool.map(integrate, rough, (front, back)))

    def looks(region: Array) -> tuple[Array, Array]:
        """As a picture of one row: most of a large photo's crop is not the person."""
        picked = np.stack([crop.restore(each)[region] for each in maps])
        row = Fields(torch.from_numpy(picked)[None, :, None])
        colours = rgb[crop.in_photo].reshape(-1, 3).compress(region.ravel(), 0)
        albedo, _ = row.albedo(as_batch(colours[None], torch.device("cpu")) / 255)
        return as_image(row.normals)[0], as_image(albedo)[0]

    return np.dstack(depth), looks


def _by_generators(
    network: Generators,
    crop: Crop,
    rgb: Array,
    mask: Array,
    body: _Body,
) -> tuple[Array, Looks]:
    """Predict the maps with the paper's networks, and scale their depth to the body's (§3.3)."""
    device = next(network.parameters()).device
    pixels = as_batch(crop.take_photo(rgb), device)
    with mixed_precision(device):
        (_, depth), albedo = network.geometry(pixels), network.albedo(pixels)
    camera = torch.tensor(body.intrinsics, dtype=torch.float32, device=device)[None]
    normals = depth_to_normals(depth, as_batch(mask[..., None], device) > 127, camera)
    raster, maps = rasterize_mesh(*body, crop.size), as_image(depth)
    both = raster.covered & (mask > 127)
    scale = np.median(raster.depth[both] / maps[both, 0]) if both.any() else 1
    pictures = crop.restore(as_image(normals)), crop.restore(as_image(albedo))
    return scale * maps, lambda region: (pictures[0][region], pictures[1][region])
