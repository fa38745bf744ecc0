"""Running the parser on a person's crop, and its output as a map of classes and an outfit."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import KINDS, LENGTHS, Label, Outfit

from .crops import Crop
from .decoders import Decoders
from .devices import mixed_precision
from .parser import ParserOutput
from .tensors import as_batch, as_image


@dataclass(frozen=True, eq=False)
class ParsedCrop:
    """Maps cover the crop. All but the first are a quarter of its size."""

    front: Array  # (H, W, 15) the chance of each `Label`
    back: Array  # (h, w, 15) the same for the farthest surface on each ray
    cover: Array  # (h, w, 6) the chance that each of `GARMENTS` lies over the body, seen or not
    roughness: Array  # (h, w)
    outfit: Outfit  # every attribute, also those of garments that are not worn


@torch.inference_mode()
def parse_crop(network: Decoders, crop_rgb: Array, features: Tensor, place: Array) -> ParsedCrop:
    """Parse the person whose box has this place in a crop, from the backbone's features of it."""
    rgb, box = as_batch(crop_rgb, network.device), torch.from_numpy(place)[None].to(network.device)
    with mixed_precision(network.device):
        found = network.parser(network.normalized(features[None]), rgb, box)
    return refine_parsing(network, crop_rgb, found)


@torch.inference_mode()
def refine_parsing(network: Decoders, crop_rgb: Array, found: ParserOutput) -> ParsedCrop:
    """Bring the parser's front classes to the crop's size, and name its attributes."""
    with mixed_precision(network.device):
        rgb = as_batch(crop_rgb, network.device)
        front = network.parser.refine(found.features, found.front, rgb)
    outfit: Outfit = {
        name: names[int(logits.argmax())]
        for (name, names), logits in zip(KINDS.items(), found.kinds, strict=True)
    }
    lengths = [round(each, 3) for each in found.lengths[0].tolist()]
    return ParsedCrop(
        as_image(front.softmax(1)),
        as_image(found.back.softmax(1)),
        as_image(found.cover.sigmoid()),
        as_image(found.roughness)[..., 0].clip(0, 1),
        outfit | dict(zip(LENGTHS, lengths, strict=True)),
    )


def worn_outfit(outfit: Outfit) -> Outfit:
    """The attributes without those of outerwear that is not worn."""
    is_worn = outfit["outerwear"] != "none"
    return {name: each for name, each in outfit.items() if is_worn or "outerwear_" not in name}


def classes_in_photo(chances: Array, crop: Crop, person: Array) -> Array:
    """(H, W) uint8 labels, from a crop's chances and the person's boolean mask in the photo.

    The mask decides who is there, and the chances what they wear. A bag may lie outside the mask.
    """
    present = np.unique(chances[..., 1:].argmax(2)).astype(np.uint8) + 1
    # Chances are enlarged, not labels, which would show the crop's pixels as steps.
    planes = [crop.restore(np.ascontiguousarray(chances[..., each])) for each in present]
    best, within = reduce(np.maximum, planes), person[crop.in_photo]
    worn = np.select([each == best for each in planes], present)  # quicker than an argmax
    is_bag = crop.restore(np.ascontiguousarray(chances[..., Label.BAG])) > 0.5
    classes = np.zeros(person.shape, np.uint8)
    classes[crop.in_photo] = np.where(is_bag, Label.BAG, worn * within)
    return classes
