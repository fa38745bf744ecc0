"""Telling people from animals and things by the backbone's own features.

The renders show no dogs, so the decoders take one for a crouching person. The backbone has seen
many. `scripts/learn_prototypes.py` finds its typical features on people.
"""

from functools import cache
from pathlib import Path

from safetensors.numpy import load_file
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

PROTOTYPE_FILE = Path(__file__).parent / "data" / "prototypes.safetensors"


def directions(features: Tensor) -> Array:
    """(rows, columns, 384) unit vectors of the last layer, from `Backbone.features`."""
    return unit(features[:, :, -1].float().cpu().numpy())


def human_share(features: Tensor, weights: Array) -> float:
    """The share of the tokens, by their (rows, columns) weights, that look human."""
    stored = _stored()
    cosines = (directions(features) @ stored["prototypes"].T).max(2)
    return float(weights[cosines > stored["least_cosine"]].sum() / (weights.sum() + 1e-9))


@cache
def _stored() -> dict[str, Array]:
    return {name: each.astype("float32") for name, each in load_file(PROTOTYPE_FILE).items()}
