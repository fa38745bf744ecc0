"""The truth for the parser, as `ParserOutput` defines it."""

import json

import cv2
import numpy as np
import torch
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import KINDS, LENGTHS, UNLABELLED

from ..networks.crops import STRIDE, Crop
from .body_labels import Sample

UNKNOWN = -100  # of a kind or a length; cross-entropy ignores it
_MAP_KEYS = ("parsing_back", "body_cover", "roughness_front")
KEYS = ("parsing_front", *_MAP_KEYS, "outfit")  # a dataset may lack any of them


def parsing_labels(sample: Sample, crop: Crop) -> dict[str, Tensor]:
    """The fields of a `DecoderExample` that the parser learns from."""
    outfit = json.loads(str(sample.get("outfit", "{}")))
    kinds = [
        names.index(outfit[name]) if outfit.get(name) in names else UNKNOWN
        for name, names in KINDS.items()
    ]
    lengths = [outfit.get(name, UNKNOWN) for name in LENGTHS]
    maps = np.stack([_sampled(sample.get(key), crop, STRIDE) for key in _MAP_KEYS])
    back, cover, roughness = maps
    on_body = _sampled(sample.get("body_part"), crop, STRIDE) > 0
    cover[~on_body | (back == UNLABELLED)] = -1
    roughness[(back == 0) | (back == UNLABELLED)] = -1
    front = _sampled(sample.get("parsing_front"), crop, 1)
    return {
        "parsing": torch.from_numpy(front.astype(np.uint8))[None],
        "wear": torch.from_numpy(maps),
        "kinds": torch.tensor(kinds),
        "lengths": torch.tensor(lengths, dtype=torch.float32),
    }


def _sampled(image: Array | None, crop: Crop, stride: int) -> Array:
    """(h, w) int16 nearest values of a photo's map; `UNLABELLED` beyond it, or without it."""
    size = crop.size[0] // stride, crop.size[1] // stride
    if image is None:
        return np.full(size[::-1], UNLABELLED, np.int16)
    whole = crop.cut(image.astype(np.int16), UNLABELLED)
    return cv2.resize(whole, size, interpolation=cv2.INTER_NEAREST_EXACT)
