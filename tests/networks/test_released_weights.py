"""Weights that the first release wrote must open in every later one: never remake the fixtures.

The generators are tiny, with the albedo that they gave then. The decoders are whole, but each
tensor holds only its number in the order of names, so that the file packs small.
"""

import gzip

import numpy as np
import torch

from bodycast.networks.weights import read_tensors, read_weights


def test_generators_compute_what_they_did(fixtures):
    network, architecture = read_weights(fixtures / "weights" / "generators.safetensors")
    assert architecture.frame == (32, 48)
    albedo = network.albedo(torch.arange(3 * 48 * 32.0).reshape(1, 3, 48, 32) % 256)
    expected = np.load(fixtures / "weights" / "generators_albedo.npy")
    np.testing.assert_allclose(albedo[0, :, ::8, ::8], expected, atol=1e-4)


def test_every_tensor_of_the_decoders_finds_its_place(fixtures, tmp_path):
    packed, path = fixtures / "weights" / "decoders.safetensors.gz", tmp_path / "old.safetensors"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    loaded = read_weights(path)[0].state_dict()
    for number, name in enumerate(sorted(read_tensors(path)[0]), 1):
        assert (loaded[name] == number).all(), name
