"""Checkpoints without pickles: the weights, their optimizers' states and JSON notes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn

from bodycast_core.errors import BodycastError

from ..networks.weights import read_tensors, write_tensors
from .optimizers import Optimizers

CHECKPOINT = "checkpoint.safetensors"  # in a run's folder


def check_replaces_nothing(run: Path, *names: str) -> None:
    """Refuse to begin a run in a folder that has files of these names."""
    for name in () if (run / CHECKPOINT).exists() else names:
        if (run / name).exists():
            raise BodycastError(f"{run} holds {name}, and no run to resume. Use another folder.")


@contextmanager
def naming_file_errors(run: Path) -> Iterator[None]:
    """Turn a failure to read or write during a run into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise BodycastError(f"Cannot use {error.filename or run}: {error.strerror}.") from error


def write_checkpoint(path: Path, modules: nn.Module, optimizers: Optimizers, **notes: Any) -> None:
    tensors = dict(modules.state_dict())
    for name, optimizer in optimizers.items():
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{name}/{index}/{key}": each for key, each in state.items()}
    write_tensors(path, tensors, {key: json.dumps(each) for key, each in notes.items()})


def read_checkpoint(path: Path, modules: nn.Module, optimizers: Optimizers) -> dict[str, Any]:
    """Restores the modules and the optimizers, and returns the notes."""
    tensors, notes = read_tensors(path)
    modules.load_state_dict({key: each for key, each in tensors.items() if "/" not in key})
    for name, optimizer in optimizers.items():
        whole, weights = optimizer.state_dict(), optimizer.param_groups[0]["params"]
        for place, each in tensors.items():
            if place.startswith(f"{name}/"):
                _, index, key = place.split("/")
                like = weights[int(index)] if each.dim() else each  # for its order in memory
                whole["state"].setdefault(int(index), {})[key] = torch.empty_like(like).copy_(each)
        optimizer.load_state_dict(whole)
    return {key: json.loads(each) for key, each in notes.items()}
