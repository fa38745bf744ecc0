"""Training the prior: from a cut figure and its pose, draw the whole figure."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from bodycast_core.errors import BodycastError
from bodycast_core.process.staging import staged

from ...completion.networks import Prior, bone_maps, near_face, on_background, skeleton
from ...networks.critics import PerceptualLoss
from ...networks.devices import mixed_precision
from ...networks.weights import RUN_FILE, halved, read_tensors, write_tensors
from ...photo import encode_png
from ..checkpoints import CHECKPOINT, check_replaces_nothing, read_checkpoint, write_checkpoint
from ..optimizers import descend, make_optimizers
from ..recipe import Recipe
from .figures import Figures, draw_view, gather_figures, mirrored_poses

_FIGURES, _SAMPLES = "figures.safetensors", "samples.png"
_WEIGHTS = {
    "colour": 2,
    "chroma": 12,  # it varies far less than lightness, and is otherwise learned last
    "alpha": 3,
    "perceptual": 1.5,
    "gan": 0.03,
    "matching": 0.1,
    "critic": 1,
}
_STYLE_NOISE = 0.25  # makes the styles around an encoder's guess give people too
_JUDGED_SHARE = 3  # one picture in so many gets the perceptual and the adversarial loss
_FACE_WEIGHT = 4
_SAVE_EVERY = 100

_Batch = tuple[Tensor, Tensor, Tensor]  # the pictures, the masks of what shows, the bones' maps


@dataclass(frozen=True)
class Schedule:
    steps: int = 3200
    batch: int = 6
    seed: int = 0


def train(datasets: Sequence[Path], run: Path, schedule: Schedule, device: torch.device) -> None:
    """Start the run in this folder, or go on with the one that is there."""
    check_replaces_nothing(run, RUN_FILE, _SAMPLES)
    torch.manual_seed(schedule.seed)
    prior, perceptual = Prior().to(device), PerceptualLoss().to(device)
    drawing = nn.ModuleList([prior.generator, prior.encoder])
    recipe = Recipe(steps=schedule.steps, muon_rate=0.01, adam_rate=0.004, decay=0.6)
    optimizers = make_optimizers(drawing, prior.discriminator, recipe)
    notes = {"step": 0, "cpu_seconds": 0.0}
    try:
        if (run / CHECKPOINT).exists():
            notes = read_checkpoint(run / CHECKPOINT, prior, optimizers)
        figures = _figures_of(run, datasets)
    except (SafetensorError, RuntimeError, TypeError) as error:
        raise BodycastError(f"{run} holds another kind of run. Use another folder.") from error
    _learn_poses(prior, figures)

    first, started = int(notes["step"]), time.process_time() - notes["cpu_seconds"]
    for step in (bar := tqdm(range(first, schedule.steps), unit="step", mininterval=5)):
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        batch = _batch(figures, schedule.batch, rng, device)
        with mixed_precision(device):
            losses = _losses(prior, perceptual, batch, adversarial=2 * step >= schedule.steps)
        torch.stack([_WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
        descend(drawing, optimizers, recipe, step)
        bar.set_postfix({name: loss.item() for name, loss in losses.items()}, refresh=False)
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == schedule.steps:
            notes = {"step": step + 1, "cpu_seconds": round(time.process_time() - started)}
            made = json.dumps(asdict(schedule) | notes | {"figures": len(figures.poses)})
            write_tensors(run / RUN_FILE, halved(prior), {"training": made})
            write_checkpoint(run / CHECKPOINT, prior, optimizers, **notes)
            with staged(run / _SAMPLES) as stand_in:
                stand_in.write_bytes(_samples_png(prior, figures, device))


def _figures_of(run: Path, datasets: Sequence[Path]) -> Figures:
    """A run keeps its figures, so that it resumes the same while a dataset grows."""
    if not (run / _FIGURES).exists():
        arrays = vars(gather_figures(datasets))
        run.mkdir(parents=True, exist_ok=True)
        write_tensors(run / _FIGURES, {k: torch.from_numpy(v) for k, v in arrays.items()}, {})
    else:
        print(
            "The run goes on with the people that it began with, whatever the datasets hold now."
        )
    return Figures(**{key: each.numpy() for key, each in read_tensors(run / _FIGURES)[0].items()})


def _learn_poses(prior: Prior, figures: Figures) -> None:
    poses = np.concatenate([figures.poses, mirrored_poses(figures.poses)])
    poses = poses.reshape(len(poses), -1)
    variances, directions = np.linalg.eigh(np.cov(poses.T))
    prior.pose_mean.copy_(torch.from_numpy(poses.mean(0)).float())
    prior.pose_axes.copy_(torch.from_numpy(directions * np.sqrt(variances.clip(0))).float())


def _batch(figures: Figures, count: int, rng: np.random.Generator, device: torch.device) -> _Batch:
    views = zip(*(draw_view(figures, rng) for _ in range(count)), strict=True)
    rgba, shown, poses = (torch.from_numpy(np.array(v, np.float32)).to(device) for v in views)
    return rgba, shown, bone_maps(poses)


def _losses(
    prior: Prior, perceptual: PerceptualLoss, batch: _Batch, adversarial: bool
) -> dict[str, Tensor]:
    rgba, shown, bones = batch
    style = prior.encoder(rgba, shown, bones)
    logits = prior.generator(bones, style + _STYLE_NOISE * torch.randn_like(style))
    drawn, alpha = logits.sigmoid(), rgba[:, 3:]
    judged = max(len(rgba) // _JUDGED_SHARE, 1)
    made, true = on_background(drawn[:judged]), on_background(rgba[:judged])
    weights = alpha * (1 + _FACE_WEIGHT * near_face(bones))
    errors = (drawn[:, :3] - rgba[:, :3]) * (weights / weights.mean())
    losses = {
        "colour": errors.abs().mean(),
        "chroma": (errors - errors.mean(1, keepdim=True)).abs().mean(),
        "alpha": functional.binary_cross_entropy_with_logits(logits[:, 3:], alpha),
        "perceptual": perceptual(made, true),
    }
    if adversarial:
        verdicts = prior.discriminator.losses(skeleton(bones[:judged]), made, true)
        losses |= zip(("gan", "matching", "critic"), verdicts, strict=True)
    return losses


@torch.no_grad()
def _samples_png(prior: Prior, figures: Figures, device: torch.device) -> bytes:
    """Ten cut figures, above what is drawn for them."""
    rgba, shown, bones = _batch(figures, 10, np.random.default_rng(0), device)
    with mixed_precision(device):
        drawn = prior.generator(bones, prior.encoder(rgba, shown, bones)).sigmoid()
    sheet = torch.cat([on_background(rgba) * shown, on_background(drawn)], 2)
    return encode_png((255 * sheet.permute(2, 0, 3, 1).flatten(1, 2)).byte().cpu().numpy())
