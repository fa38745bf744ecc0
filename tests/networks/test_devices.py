"""A card that CUDA lists but cannot run kernels on, against a stand-in for CUDA."""

import pytest
import torch

from bodycast.cli import doctor
from bodycast.networks.devices import choose_device
from bodycast_core.errors import BodycastError


@pytest.fixture
def card(monkeypatch):
    """Makes tensors on the CPU, or fails with each error that is put in the list."""
    errors, ones = [], torch.ones

    def on_the_card(*size, device=None):
        if device and errors:
            raise errors[0]
        return ones(*size)

    monkeypatch.setattr(torch, "ones", on_the_card)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GeForce GTX 1060")
    return errors


def test_a_card_that_runs_kernels_is_used(card):
    assert choose_device("auto") == choose_device("cuda") == torch.device("cuda", 0)
    assert "runs on the GeForce" in doctor._device()


def test_a_card_without_kernels_is_passed_over_and_named(card):
    card.append(torch.AcceleratorError("CUDA error: no kernel image is available\nFor debugging"))
    assert choose_device("auto") == torch.device("cpu")
    with pytest.raises(BodycastError, match=r"no kernel image is available\). Use the device cpu"):
        choose_device("cuda")
    assert "runs on the CPU" in doctor._device() and "no kernel image" in doctor._device()
