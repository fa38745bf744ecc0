"""Running the parser on a person's crop, and its output as a map of classes and an outfit."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import KINDS, LENGTHS, Label, Outfit

from .close_ups import CloseUp
from .crops import Crop
from .decoders import Decoders
from .devices import mixed_precision
from .parser import ParserOutput
from .tensors import as_batch, as_image

_SURE = 0.9
_CLOSE_SHARE, _FEATHER = 0.5, 0.12  # of a close-up in the chances; of its side, where that fades


@dataclass(frozen=True, eq=False)
class ParsedCrop:
    """Maps cover the crop. All but the first are a quarter of its size."""

    front: Array  # (H, W, 15) the chance of each `Label`
    back: Array  # (h, w, 15) the same for the farthest surface on each ray
    cover: Array  # (h, w, 6) the chance that each of `GARMENTS` lies over the body, seen or not
    roughness: Array  # (h, w)
    kinds: dict[str, Array]  # (K,) logits for each of `KINDS`
    lengths: Array  # (5,) as `LENGTHS`

    @property
    def outfit(self) -> Outfit:
        """The attributes, also of garments that are not worn.

        A doubtful lack of a beard is left out, and so is a doubtful hood: a scarf looks like one.
        """
        kinds: Outfit = {
            name: KINDS[name][int(each.argmax())] for name, each in self.kinds.items()
        }
        for name, kind in (("beard", "none"), ("collar", "hood")):
            if kinds[name] == kind and softmax(self.kinds[name]).max() < _SURE:
                del kinds[name]
        return kinds | {name: round(float(self.lengths[k]), 3) for k, name in enumerate(LENGTHS)}


@torch.inference_mode()
def parse_crop(network: Decoders, crop_rgb: Array, features: Tensor, place: Array) -> ParsedCrop:
    """Parse the person whose box has this place in a crop, from the backbone's features of it."""
    rgb, box = as_batch(crop_rgb, network.device), torch.from_numpy(place)[None].to(network.device)
    with mixed_precision(network.device):
        found = network.parser(network.normalized(features[None]), rgb, box)
    return refine_parsing(network, crop_rgb, found)


@torch.inference_mode()
def refine_parsing(network: Decoders, crop_rgb: Array, found: ParserOutput) -> ParsedCrop:
    """Bring the parser's front classes to the crop's size."""
    with mixed_precision(network.device):
        rgb = as_batch(crop_rgb, network.device)
        front = network.parser.refine(found.features, found.front, rgb)
    *kinds, lengths = (each[0].float().cpu().numpy() for each in (*found.kinds, found.lengths))
    return ParsedCrop(
        as_image(front.softmax(1)),
        as_image(found.back.softmax(1)),
        as_image(found.cover.sigmoid()),
        as_image(found.roughness)[..., 0].clip(0, 1),
        dict(zip(KINDS, kinds, strict=True)),
        lengths,
    )


def with_close_up(
    whole: ParsedCrop, crop: Crop, close: ParsedCrop, close_crop: Crop, part: CloseUp
) -> ParsedCrop:
    """Average a close-up's chances of its own classes and kinds into those of a whole person.

    It cannot tell a coat from a top, so what it leaves is shared out as the whole look has it.
    """
    corners = np.add((close_crop.left, close_crop.top), [[0], [close_crop.width]])
    low, high = np.rint(corners @ crop.from_photo[:2, :2] + crop.from_photo[:2, 2]).astype(int)
    (left, top), (width, height) = low.tolist(), np.maximum(high - low, 1).tolist()
    inset = Crop(left, top, width, height, close_crop.size, crop.size)
    own, front = [Label.BACKGROUND, *part.labels], whole.front.copy()
    inward = [np.minimum(each, 1 - each) for each in map(np.linspace, (0, 0), (1, 1), inset.size)]
    share = inset.restore(_CLOSE_SHARE * smoothstep(0, _FEATHER, np.minimum.outer(*inward[::-1])))
    seen = np.dstack([inset.restore(np.ascontiguousarray(close.front[..., k])) for k in own])
    window = front[inset.in_photo]
    chances = window[..., own] + share[..., None] * (seen - window[..., own])
    window[..., own] = 0
    window *= ((1 - chances.sum(2)).clip(0) / (window.sum(2) + 1e-9))[..., None]
    window[..., own] = chances
    kinds = {name: (whole.kinds[name] + close.kinds[name]) / 2 for name in part.kinds}
    return replace(whole, front=front, kinds=whole.kinds | kinds)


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
