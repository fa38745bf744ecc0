"""Fit the probes that name shoes, hair, hats and collars.

    python scripts/learn_probes.py LABELLED_PHOTOS DATASET... [--count N]

Each is a logistic regression on the close-ups of real photos, which are also mirrored and shifted,
and of the first renders of each dataset. Photos and renders weigh the same in all.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from bodycast.networks.crops import Crop, box_of
from bodycast.networks.loading import load_networks
from bodycast.networks.probes import PROBE_FILE, PROBED, pooled
from bodycast.perception.human_parsing import close_up_crops, parse_close_up
from bodycast.perception.inference import perceive_person
from bodycast.training.sources import Sources
from bodycast_core.arrays import Array
from bodycast_core.formats.truth import PERSON
from bodycast_core.records.parsing import KINDS

PHOTO_VIEWS = 4
LEAST_SHARE = 0.01  # of a close-up, that a worn thing fills
LEAST_PIXELS = 50  # along a close-up's side
DECAY = 0.02
# The power of a kind's rarity in its weight. The photos have few trainers and few short haircuts.
BALANCE = {"shoes": 0.7, "hair": 0.7, "hat": 0.7, "collar": 0.0}

Example = tuple[Array, int, bool]  # the features, the kind, and whether it is a real photo


def examples_of(sources: Sources, sample: str) -> Iterator[tuple[str, Example]]:
    rgb, truth = sources.read(sample, ["instance", "mask"])
    person, outfit = truth["mask"] == PERSON, json.loads(str(truth["outfit"]))
    if not person.any():
        return
    network, is_real = load_networks().decoders, sources.is_real(sample)
    rng = np.random.default_rng(0)
    for part, crop in close_up_crops(perceive_person(rgb, box_of(person), network)):
        names = [name for name in part.kinds if name in PROBED and name in outfit]
        for view in range(PHOTO_VIEWS**is_real * (bool(names) and crop.width >= LEAST_PIXELS)):
            seen = rgb, person, shifted(crop, rng) if view else crop
            picture, mask, square = mirrored(*seen) if view % 2 else seen
            features, close = parse_close_up(picture, mask, square, network)
            for name in names:
                kind, labels = KINDS[name].index(outfit[name]), list(chain(*PROBED[name]))
                if not kind or close.front[..., labels].sum(2).mean() > LEAST_SHARE:
                    yield name, (pooled(name, features, close.front), kind, is_real)


def shifted(crop: Crop, rng: np.random.Generator) -> Crop:
    side = round(crop.width * rng.uniform(0.8, 1.2))
    right, down = np.rint((crop.width - side) / 2 + rng.normal(0, 0.06 * side, 2)).astype(int)
    return replace(crop, left=crop.left + right, top=crop.top + down, width=side, height=side)


def mirrored(rgb: Array, person: Array, crop: Crop) -> tuple[Array, Array, Crop]:
    left = rgb.shape[1] - crop.left - crop.width
    return rgb[:, ::-1].copy(), person[:, ::-1].copy(), replace(crop, left=left)


def fitted(examples: list[Example], balance: float) -> tuple[Array, Array]:
    """The (K, F) weight and the (K,) bias."""
    counts = Counter(each[1:] for each in examples)
    weights = np.array([counts[each[1:]] ** -balance for each in examples])
    features, kinds, is_real = map(np.array, zip(*examples, strict=True))
    weights /= np.bincount(is_real, weights)[is_real.astype(int)]
    model = LogisticRegression(C=1 / (2 * DECAY * weights.sum()), max_iter=1000)
    model.fit(features, kinds, weights)
    return model.coef_, model.intercept_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=600, help="of each dataset's renders")
    given = parser.parse_args()
    sources, examples = Sources(given.datasets, [given.photos], 1e-9), defaultdict(list)
    for number in range(len(sources.folders)):
        samples = (each for each in sources.names() if each.startswith(f"{number}/"))
        for sample in tqdm(list(islice(samples, given.count))):
            for name, example in examples_of(sources, sample):
                examples[name].append(example)
    stored = {}
    for name in PROBED:
        if lacking := set(KINDS[name]) - {KINDS[name][kind] for _, kind, _ in examples[name]}:
            parser.error(f"Nobody's {name} is {' or '.join(sorted(lacking))}. Give more renders.")
        stored[f"{name}.weight"], stored[f"{name}.bias"] = fitted(examples[name], BALANCE[name])
    save_file({name: each.astype(np.float16, "C") for name, each in stored.items()}, PROBE_FILE)


if __name__ == "__main__":
    main()
