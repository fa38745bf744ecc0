"""Find the backbone's typical features on people:  python scripts/learn_prototypes.py DATASET

They are the means of clusters of tokens on rendered people. A token looks human if it is nearer to
one of them than nearly all tokens of the backgrounds are. Needs the `bake` extra.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from sklearn.cluster import KMeans

from bodycast.networks.backbone import load_backbone
from bodycast.networks.crops import box_of, crop_around, resized
from bodycast.networks.prototypes import PROTOTYPE_FILE, directions
from bodycast.photo.truth_files import read_rendered_photo, read_truth, truth_paths
from bodycast.training.body_labels import is_anyone
from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

SAMPLES, PROTOTYPES = 120, 96
BACKGROUND_BELOW = 0.9


def tokens_of(path: Path) -> tuple[Array, Array]:
    """A sample's (N, 384) tokens, and the (N,) share of each that shows anyone."""
    anyone = is_anyone(read_truth(path, ["instance"])["instance"])
    crop = crop_around(box_of(anyone), (anyone.shape[1], anyone.shape[0]))
    rgb = crop.take_photo(read_rendered_photo(path, anyone))
    tokens = directions(load_backbone(torch.device("cpu")).features(rgb))
    shares = resized(crop.take(anyone.astype(np.float32)), (tokens.shape[1], tokens.shape[0]))
    return tokens.reshape(shares.size, -1), shares.ravel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    paths = truth_paths(parser.parse_args().dataset)[:SAMPLES]
    tokens, shares = map(np.concatenate, zip(*map(tokens_of, paths), strict=True))
    clusters = KMeans(PROTOTYPES, max_iter=20, random_state=0).fit(tokens[shares > 0.6])
    prototypes = unit(clusters.cluster_centers_)
    cosines = (tokens @ prototypes.T).max(1)
    least = np.quantile(cosines[shares == 0], BACKGROUND_BELOW, keepdims=True)
    stored = {"prototypes": prototypes, "least_cosine": least}
    save_file({name: each.astype(np.float16) for name, each in stored.items()}, PROTOTYPE_FILE)
    print(f"{(cosines[shares > 0.6] > least).mean():.1%} of people's tokens pass {least[0]:.2f}")


if __name__ == "__main__":
    main()
