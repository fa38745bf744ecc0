"""The options of `bodycast train-completion`."""

import argparse
from pathlib import Path

from bodycast_core.options import DEVICES

from ...networks.devices import choose_device
from ...networks.weights import RUN_FILE
from ...photo.truth_files import check_has_samples
from ..checkpoints import naming_file_errors
from .learning import Schedule, train


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bodycast train-completion",
        description="Train the generator that completes partial photos. "
        "The same command again resumes the run.",
        allow_abbrev=False,
    )
    add, usual = parser.add_argument, "default: %(default)s"
    add("datasets", type=Path, nargs="+", metavar="DATASET", help="from `bodycast render`")
    add("-o", "--output", type=Path, required=True, metavar="RUN", help="the run's folder")
    add("--steps", type=int, default=Schedule.steps, metavar="N", help=usual)
    add("--batch", type=int, default=Schedule.batch, metavar="N", help=usual)
    add("--seed", type=int, default=Schedule.seed, metavar="N", help=usual)
    add("--device", choices=DEVICES, default="auto")
    given = parser.parse_args(argv)
    if given.steps < 1 or not 1 <= given.batch <= 1024 or not 0 <= given.seed <= 2**31:
        parser.error("Give at least 1 step, a batch from 1 to 1024, and a seed from 0 to 2³¹.")
    for dataset in given.datasets:
        check_has_samples(dataset)
    schedule = Schedule(given.steps, given.batch, given.seed)
    with naming_file_errors(given.output):
        train(given.datasets, given.output, schedule, choose_device(given.device))
    print(f"The weights are in {given.output / RUN_FILE}")
    return 0
