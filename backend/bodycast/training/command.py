"""The options of `bodycast train`."""

import argparse
from dataclasses import fields, replace
from pathlib import Path

import cv2
import torch

from bodycast_core.errors import BodycastError
from bodycast_core.options import DEVICES

from ..networks.weights import RUN_FILE
from ..runtime.threads import one_blas_thread
from .checkpoints import CHECKPOINT, naming_file_errors
from .learner import read_recipe
from .process_group import joined
from .recipe import PRESETS, Recipe, option
from .run import Setup, train


def main(argv: list[str]) -> int:
    parser = _parser()
    given = {key: each for key, each in vars(parser.parse_args(argv)).items() if each is not None}
    setup = Setup(**{each.name: given[each.name] for each in fields(Setup) if each.name in given})
    checkpoint = setup.output / CHECKPOINT
    if "preset" not in given and checkpoint.exists():
        recipe = read_recipe(checkpoint)
    else:
        recipe = PRESETS[given.get("preset", "default")]
    try:
        recipe = replace(recipe, **{key: given[key] for key in vars(recipe).keys() & given.keys()})
    except BodycastError as error:
        parser.error(str(error))
    if "threads" in given:
        torch.set_num_threads(given["threads"])
    cv2.setNumThreads(1)  # samples are small, and are prepared side by side
    with naming_file_errors(setup.output), joined(given["device"]) as processes, one_blas_thread():
        train(recipe, setup, processes)
    if processes.leads:
        print(f"The weights are in {setup.output / RUN_FILE}")
    return 0


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bodycast train",
        description="Train the networks. The same command again resumes the run.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", help="folders from `bodycast render`; they may grow")
    add("-o", "--output", type=Path, required=True, metavar="RUN", help="the run's folder")
    add("--photos", type=Path, action="append", metavar="FOLDER", help="from `bodycast label`")
    add("--preset", choices=PRESETS, help="facsimile: the paper's generators and schedule")
    add("--start", type=Path, metavar="WEIGHTS", help="weights to begin with; default: random")
    add("--body", type=Path, metavar="SMPLX_FILE_OR_FOLDER", help="if the dataset used one")
    add("--device", choices=DEVICES, default="auto")
    add("--threads", type=_count, metavar="N", help="PyTorch's; default: one for each core")
    add("--workers", type=_count, metavar="N", help="threads that prepare batches ahead")
    add("--cache", type=Path, metavar="FOLDER", help="of prepared samples; default: RUN/cache")
    add("--cache-gb", type=float, metavar="GB", help=f"its limit; default: {Setup.cache_gb:g}")
    for name in ("save_every", "validate_every", "validation_samples"):
        add(option(name), type=_count, metavar="N", help=f"default: {getattr(Setup, name)}")
    group = parser.add_argument_group("the recipe", "A resumed run keeps those that are left out.")
    for each in fields(Recipe):
        values = dict.fromkeys(str(getattr(preset, each.name)) for preset in PRESETS.values())
        choices = each.metadata.get("choices")
        group.add_argument(
            option(each.name),
            type=type(each.default),
            choices=choices,
            metavar=None if choices else "N",
            help=f"{each.metadata['meaning']} ({'; facsimile: '.join(values)})",
        )
    return parser
