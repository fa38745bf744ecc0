"""What a person wears: the parser's look at all of them, and its close-ups of head and feet."""

import numpy as np

from bodycast_core.arrays import Array

from ..networks.backbone import load_backbone
from ..networks.close_ups import CLOSE_UPS
from ..networks.crops import box_within, place_of
from ..networks.decoders import Decoders
from ..networks.parsing import ParsedCrop, parse_crop, refine_parsing, with_close_up
from .inference import Perception

_LEAST_ZOOM = 1.15  # of a close-up over the whole look, for it to show anything new


def parse_person(rgb: Array, look: Perception, network: Decoders) -> ParsedCrop:
    """Parse the crop of a look at someone in an (H, W, 3) uint8 photo."""
    parsed, cells = refine_parsing(network, look.crop_rgb, look.parsed), look.dense.cells
    for part in CLOSE_UPS:
        pixels = cells.pixels[np.isin(cells.bones, part.bones)]
        crop = part.crop(pixels, len(pixels) * look.dense.spacing**2, look.crop.photo_size)
        if crop and crop.from_photo[0, 0] > _LEAST_ZOOM * look.crop.from_photo[0, 0]:
            crop_rgb = crop.take_photo(rgb)
            features = load_backbone(network.device).features(crop_rgb)
            place = place_of(box_within(look.mask > 127, crop), crop)
            close = parse_crop(network, crop_rgb, features, place)
            parsed = with_close_up(parsed, look.crop, close, crop, part)
    return parsed
