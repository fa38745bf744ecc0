"""The training loop, with its progress, curves, validation and checkpoints."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bodycast_core.errors import BodycastError

from ..networks.weights import RUN_FILE, SHIPPED, read_weights, write_weights
from ..photo.truth_files import check_has_samples
from ..runtime.extras import needing_extra
from .cache import ExampleCache
from .checkpoints import CHECKPOINT, check_replaces_nothing
from .dataset import Split
from .examples import Example
from .learner import Learner
from .process_group import ProcessGroup
from .recipe import Recipe
from .sources import Sources
from .validation import validate

with needing_extra("train", "Training"):
    import tensorboard  # noqa: F401  Without it, torch raises a bare ImportError
    from torch.utils.tensorboard import SummaryWriter

_LOG_EVERY = 20


@dataclass(frozen=True)
class Setup:
    """What a run learns from and starts with, where it works, and how it reports."""

    datasets: Sequence[Path]
    output: Path
    photos: Sequence[Path] = ()
    body: Path | None = None
    start: Path | None = None
    cache: Path | None = None
    cache_gb: float = 10.0
    workers: int = 0
    save_every: int = 100
    validate_every: int = 1000
    validation_samples: int = 100


def train(recipe: Recipe, setup: Setup, processes: ProcessGroup) -> None:
    """Start the run in `setup.output`, or go on with the one that is there."""
    for folder in setup.datasets:
        check_has_samples(folder)
    for folder in setup.photos:
        if not (folder / "parsing").is_dir():
            raise BodycastError(f"{folder} holds no labelled photos. Run `bodycast label` first.")
    if setup.photos and recipe.network != "decoders":
        raise BodycastError("The paper's generators learn from renders only: leave out --photos.")
    check_replaces_nothing(setup.output, RUN_FILE)
    sources = Sources(setup.datasets, setup.photos, recipe.photo_share)
    learner, checkpoint = Learner(recipe, processes), setup.output / CHECKPOINT
    if recipe.network == "decoders" and not (recipe.parsing_weight and sources.has_parsing()):
        learner.hold_parser(read_weights(SHIPPED)[0])
    learner.allow_for_photos(sources.photo_log_odds())
    if checkpoint.exists():
        learner.resume(checkpoint)
    elif setup.start:
        network, architecture = read_weights(setup.start)
        if architecture != recipe.architecture:
            raise BodycastError(f"{setup.start} holds another network than this run's.")
        learner.network.load_state_dict(network.state_dict())
    if processes.share(str(learner.position.step)) != str(learner.position.step):
        raise BodycastError(f"Every machine must see the same {setup.output}.")
    setup.output.mkdir(parents=True, exist_ok=True)
    examples = ExampleCache(
        setup.cache or setup.output / "cache", setup.cache_gb, processes.local_size
    )
    training, held_out = (
        Split(each, recipe, examples, processes.device, setup.body, augmented)
        for each, augmented in (
            (sources, True),
            (Sources([folder / "validation" for folder in setup.datasets]), False),
        )
    )
    steps = (
        learner.learn(batch) for batch in _batches(training, learner, processes, setup.workers)
    )
    if processes.leads:
        _lead(steps, learner, held_out, setup)
    else:
        for _ in steps:
            pass


def _batches(
    split: Split, learner: Learner, processes: ProcessGroup, workers: int
) -> Iterator[Example]:
    """This process's batches, until the last step. An epoch takes the samples that exist."""
    position = learner.position
    while position.step < learner.recipe.steps:
        # A resumed epoch goes on with its own samples, but for those deleted since.
        present = json.loads(processes.share(json.dumps(split.names())))
        position.names = sorted(set(position.names).intersection(present)) or present
        if not (plan := split.plan(position.names, position.epoch)):
            folder = split.sources.folders[0]
            raise BodycastError(f"{folder} has no photo that belongs to a truth file.")
        starts = range(position.batches_done, len(plan), processes.size)
        starts = starts[: learner.recipe.steps - position.step]
        mine = [plan[(start + processes.rank) % len(plan)] for start in starts]
        for batch in split.stream(mine, position.epoch, workers):
            position.batches_done += processes.size
            yield batch
        if position.batches_done >= len(plan):
            position.epoch, position.names, position.batches_done = position.epoch + 1, [], 0


def _lead(
    steps: Iterator[dict[str, float]], learner: Learner, held_out: Split, setup: Setup
) -> None:
    position, last = learner.position, learner.recipe.steps
    started, recent = time.process_time() - position.cpu_seconds, defaultdict(list)
    with (
        SummaryWriter(str(setup.output / "tensorboard"), purge_step=position.step + 1) as board,
        tqdm(total=last, initial=position.step, unit="step", mininterval=2, smoothing=0.05) as bar,
    ):
        for losses in steps:
            step, position.cpu_seconds = position.step, time.process_time() - started
            bar.update()
            for name, value in losses.items():
                recent[name].append(value)
            if step % _LOG_EVERY == 0 or step == last:
                for name, values in recent.items():
                    board.add_scalar(f"loss/{name}", np.mean(values), step)
                board.add_scalar("rate_share", learner.recipe.rate_share(step - 1), step)
                bar.set_postfix(epoch=position.epoch, samples=len(position.names), refresh=False)
                recent.clear()
            if step % setup.validate_every == 0 or step == last:
                _report(learner, held_out, setup, board)
            if step % setup.save_every == 0 or step == last:
                learner.save(setup.output / CHECKPOINT)  # first: weights alone cannot be resumed
                write_weights(
                    setup.output / RUN_FILE,
                    learner.average,
                    learner.recipe.architecture,
                    recipe=json.dumps(asdict(learner.recipe)),
                    step=str(step),
                    samples=str(len(position.names)),
                    cpu_seconds=f"{position.cpu_seconds:.0f}",
                )


def _report(learner: Learner, held_out: Split, setup: Setup, board: SummaryWriter) -> None:
    names, step = held_out.names()[: setup.validation_samples], learner.position.step
    if not names:
        return
    figures, pictures = validate(
        learner.average, held_out.stream(held_out.plan(names, 0), 0, setup.workers)
    )
    for name, value in figures.items():
        board.add_scalar(f"validation/{name}", value, step)
    for number, picture in enumerate(pictures):
        board.add_image(f"validation/{number}", picture, step)
    line = json.dumps({"step": step} | {name: round(each, 4) for name, each in figures.items()})
    with (setup.output / "validation.jsonl").open("a") as file:
        print(line, file=file)
    tqdm.write(line)
