"""Linear probes, which name a kind from the backbone's mean features over its own pixels.

The parser's attribute head learns the renders' few designs by heart. A probe is too simple to, and
carries over to real photos better. `scripts/learn_probes.py` makes them.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from .backbone import WIDTH
from .crops import resized

PROBE_FILE = Path(__file__).parent / "data" / "probes.safetensors"
PROBED: dict[str, list[tuple[Label, ...]]] = {
    "shoes": [(Label.SHOES,)],
    "hair": [(Label.HAIR,)],
    "hat": [(Label.HAT,), (Label.HAIR,)],
    "collar": [(Label.TOP, Label.DRESS), (Label.OUTERWEAR, Label.SCARF)],  # lapels are no collar
}
_FEW_TOKENS = 0.5
_LAYERS = slice(-2, None)
_HEAD_SHARE = 1 / 3  # of its logits, beside a probe's


def pooled(name: str, features: Tensor, chances: Array) -> Array:
    """The mean of (rows, columns, 4, 384) features over each of an attribute's groups of classes.

    It fades to zero for a group that does not show.
    """
    tokens = functional.layer_norm(features[:, :, _LAYERS].float(), (WIDTH,)).flatten(2)
    size, means = (tokens.shape[1], tokens.shape[0]), []
    for group in PROBED[name]:
        shares = resized(chances[..., list(group)].sum(2), size)
        means.append(np.tensordot(shares / (shares.sum() + _FEW_TOKENS), tokens.cpu().numpy(), 2))
    return np.concatenate(means)


def probed(name: str, logits: Array, features: Tensor, chances: Array) -> Array:
    """(K,) the logits of an attribute's kinds, from the head's and from a close-up."""
    weight, bias = (_probes()[f"{name}.{each}"] for each in ("weight", "bias"))
    return _HEAD_SHARE * logits + weight @ pooled(name, features, chances) + bias


@cache
def _probes() -> dict[str, Array]:
    return load_file(PROBE_FILE)
