"""What a person wears: the parser's look at all of them, and its close-ups of head and feet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor

from bodycast_core.arrays import Array

from ..networks.backbone import load_backbone
from ..networks.close_ups import CLOSE_UPS, CloseUp
from ..networks.crops import Crop, box_within, place_of
from ..networks.decoders import Decoders
from ..networks.parsing import ParsedCrop, parse_crop, refine_parsing, with_close_up
from ..networks.probes import PROBED, probed
from ..runtime.threads import one_blas_thread
from .inference import Perception

_LEAST_ZOOM = 1.15  # of a close-up over the whole look, for its classes to show anything new


@one_blas_thread()
def parse_person(rgb: Array, look: Perception, network: Decoders) -> ParsedCrop:
    """Parse the crop of a look at someone in an (H, W, 3) uint8 photo."""
    parsed = refine_parsing(network, look.crop_rgb, look.parsed)
    for part, crop in close_up_crops(look):
        features, close = parse_close_up(rgb, look.mask > 127, crop, network)
        if crop.from_photo[0, 0] > _LEAST_ZOOM * look.crop.from_photo[0, 0]:
            parsed = with_close_up(parsed, look.crop, close, crop, part)
        names = (name for name in part.kinds if name in PROBED)
        kinds = {name: probed(name, parsed.kinds[name], features, close.front) for name in names}
        parsed = replace(parsed, kinds=parsed.kinds | kinds)
    return parsed


def close_up_crops(look: Perception) -> Iterator[tuple[CloseUp, Crop]]:
    """The close-ups of what shows."""
    cells = look.dense.cells
    for part in CLOSE_UPS:
        pixels = cells.pixels[np.isin(cells.bones, part.bones)]
        if crop := part.crop(pixels, len(pixels) * look.dense.spacing**2, look.crop.photo_size):
            yield part, crop


def parse_close_up(
    rgb: Array, person: Array, crop: Crop, network: Decoders
) -> tuple[Tensor, ParsedCrop]:
    """The backbone's features of a crop of the person with this boolean mask, and its parsing."""
    crop_rgb = crop.take_photo(rgb)
    features = load_backbone(network.device).features(crop_rgb)
    place = place_of(box_within(person, crop), crop)
    return features, parse_crop(network, crop_rgb, features, place)
