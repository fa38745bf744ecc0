"""Time and score the fit on a scored set; with --baseline, `--preset kbody` too, photo by photo.

    python benchmarks/fit.py SET OUT [--baseline]

OUT gets each recipe's results. Times are wall-clock and warm.
"""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bodycast import cli, pipeline
from bodycast.export import write_folder
from bodycast.fitting.fitter import fit_body
from bodycast.job import load_job
from bodycast.photo import find_photos
from bodycast.runtime.progress import Reporter
from bodycast.subjects import Subjects
from bodycast_core.options import Options

DETECTION, SOLVER = "Finding the person", "Fitting"
# The paper's solver, stopped early: as few rounds as the default, of 30 iterations each.
HURRIED = "stages = {keypoints.rounds=2, silhouette.rounds=5, shape.rounds=4, details.rounds=1}"


def timed(photo: Path, options: Options, folder: Path) -> dict[str, float]:
    """Seconds in each step of making an avatar, without the parser running beside the fit."""
    starts: dict[str, float] = {}

    def note(share: float, step: str) -> None:
        starts.setdefault(step, time.perf_counter())

    progress, job = Reporter(note), load_job(options)
    subject = Subjects(pipeline.observe(photo, job, progress=progress), job).get()
    fit = fit_body(job.model, subject.evidence, job.config, progress)
    result = pipeline.make_result(subject, fit, "avatar", job, progress)
    note(1, "Writing")
    write_folder(result, folder)
    return dict(zip(starts, np.diff([*starts.values(), time.perf_counter()]), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--baseline", action="store_true")
    arguments = parser.parse_args()
    output, photos = arguments.output, find_photos([arguments.set / "photos"])
    recipes = {"default": Options()}
    if arguments.baseline:
        output.mkdir(parents=True, exist_ok=True)
        (output / "hurried.toml").write_text(HURRIED)
        recipes["kbody"] = Options(preset="kbody")
        recipes["hurried"] = replace(recipes["kbody"], config=output / "hurried.toml")
    for recipe in recipes.keys() - {"kbody"}:  # warm up
        timed(photos[0][0], recipes[recipe], output / recipe / photos[0][1])

    times: dict[str, list[dict[str, float]]] = {recipe: [] for recipe in recipes}
    for photo, name in photos:
        for recipe, options in recipes.items():
            times[recipe].append(timed(photo, options, output / recipe / name))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    tuned = np.mean([each[SOLVER] for each in times["default"]])
    for recipe, runs in times.items():
        means = {step: np.mean([each[step] for each in runs]) for step in runs[0]}
        both = [each[DETECTION] + each[SOLVER] for each in runs]
        print(f"\n{recipe}: " + ", ".join(f"{step} {mean:.3f} s" for step, mean in means.items()))
        print(f"detection and fit: mean {np.mean(both):.2f} s, slowest {max(both):.2f} s")
        print(f"solver: {means[SOLVER] / tuned:.1f} times the default's time", flush=True)
        results = str(output / recipe)
        cli.main(["evaluate", str(arguments.set), "--results", results, "--no-mesh-distance"])


if __name__ == "__main__":
    main()
