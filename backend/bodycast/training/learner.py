"""The state of a run: the weights and their optimizers, one step of them, and their checkpoint."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import nn

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from ..networks import close_ups
from ..networks.decoders import Decoders
from ..networks.devices import mixed_precision
from ..networks.weights import read_tensors
from .checkpoints import read_checkpoint, write_checkpoint
from .examples import DecoderExample, Example
from .losses import Objective
from .means import Losses
from .optimizers import descend, make_optimizers
from .predictions import Windows, parse, predict
from .process_group import ProcessGroup
from .recipe import Recipe, option


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    epoch: int = 0
    names: list[str] = field(default_factory=list)  # the samples of this epoch
    batches_done: int = 0  # of this epoch, by all processes
    cpu_seconds: float = 0  # of the leading process


def read_recipe(checkpoint: Path) -> Recipe:
    try:
        return Recipe(**json.loads(read_tensors(checkpoint)[1]["recipe"]))
    except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
        raise BodycastError(f"{checkpoint} is not a checkpoint of this version.") from error


class Learner:
    def __init__(self, recipe: Recipe, processes: ProcessGroup) -> None:
        self.recipe, self.position, self._team = recipe, Position(), processes
        torch.manual_seed(recipe.seed)
        self.network = recipe.architecture.build().to(processes.device)
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._objective = Objective(recipe, processes.device)
        critics = self._objective.discriminators
        self._modules = nn.ModuleDict(
            {"network": self.network, "average": self.average, "critics": critics}
        )
        self._optimizers = make_optimizers(self.network, critics, recipe)

    def hold_parser(self, source: nn.Module) -> None:
        """Take another network's parser and stop training it: without labels it would decay."""
        parser = self.network.get_submodule("parser").requires_grad_(False)
        parser.load_state_dict(source.get_submodule("parser").state_dict())

    def allow_for_photos(self, log_odds: Sequence[Array]) -> None:
        """Take `Sources.photo_log_odds` into the parser's loss."""
        device = self._team.device
        self._objective.photo_log_odds = [
            torch.tensor(each).float().to(device) for each in log_odds
        ]

    def learn(self, batch: Example) -> dict[str, float]:
        """Take one optimizer step. Its chance depends on the seed, the step and the rank alone."""
        recipe, step = self.recipe, self.position.step
        rng = np.random.default_rng([recipe.seed, step, self._team.rank])
        torch.manual_seed(int(rng.integers(2**62)))
        with mixed_precision(self._team.device):
            losses = self._losses(batch, rng)
        values = torch.stack(list(losses.values()))
        values.sum().backward()
        self._team.average_gradients(
            each for each in self._modules.parameters() if each.requires_grad
        )
        descend(self.network, self._optimizers, recipe, step)
        kept = min(recipe.average, step / (step + 9))
        for mean, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(weight.detach(), 1 - kept)
        self.position.step += 1
        return dict(zip(losses, values.tolist(), strict=True))

    def _losses(self, batch: Example, rng: np.random.Generator) -> Losses:
        network, recipe = self.network, self.recipe
        if isinstance(batch, DecoderExample) and batch.rgb.shape[2:] == close_ups.SIZE:
            assert isinstance(network, Decoders)
            windows = Windows.draw(batch, recipe.window, rng)
            parsed = parse(network, batch, network.normalized(batch.features), windows)
            return self._objective.parsing(parsed, batch)
        made = predict(network, batch, recipe.window, rng)
        return self._objective(made, batch, self.position.step % recipe.detail_every == 0)

    def save(self, checkpoint: Path) -> None:
        notes = {"recipe": asdict(self.recipe), "position": asdict(self.position)}
        write_checkpoint(checkpoint, self._modules, self._optimizers, **notes)

    def resume(self, checkpoint: Path) -> None:
        before = read_recipe(checkpoint)
        for name in _FIXED:
            if getattr(before, name) != getattr(self.recipe, name):
                raise BodycastError(
                    f"{checkpoint.parent} was started with {option(name)} "
                    f"{getattr(before, name)}, which cannot change. Use another folder."
                )
        try:
            notes = read_checkpoint(checkpoint, self._modules, self._optimizers)
        except RuntimeError as error:
            raise BodycastError(
                f"{checkpoint.parent} was trained by a version whose network had other heads. "
                "Go on in another folder, with --start and this one."
            ) from error
        self.position = Position(**notes["position"])


_FIXED = ("network", "width", "blocks", "scales", "optimizer", "critic_width", "critic_scales")
