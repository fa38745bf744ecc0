"""The renderer against a plain script, and its memory over a long run.

    python benchmarks/render.py compare --assets DIR [--size 384x512] [--picture JPG]
    python benchmarks/render.py memory PID

`compare` renders the same samples with the renderer and with render_plain.py, in one process and
on all cores. `memory` follows a run (Linux).
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bodycast_core.arrays import Array

REFERENCE_SAMPLES = 32


def compare(options: list[str], count: int, picture: Path | None) -> None:
    import bpy
    from render_plain import plain_labels, plain_photo

    from synth_renderer.assets.images import encode_jpeg
    from synth_renderer.cli import parse_plan
    from synth_renderer.rendering.cycles import paths_for
    from synth_renderer.rendering.jobs import RenderJobs
    from synth_renderer.rendering.labels import truth
    from synth_renderer.rendering.tone_mapping import auto_exposure, tone_map

    plan = parse_plan(["-o", "unused", "--count", str(count), *options])
    jobs, scratch = RenderJobs(plan, "cpu", 0), Path(bpy.app.tempdir)
    samples = [jobs.sampler.draw("train", index) for index in range(count)]  # reads the assets
    labels = [truth(sample, jobs.sampler.base_body) for sample in samples]
    tuned_cost, _ = _timed(lambda index: jobs.sample_files("train", index, ""), count)
    tuned, gains = [], []
    for sample, each in zip(samples, labels, strict=True):
        layers = jobs.renderer.photograph(sample)
        gains.append(auto_exposure(sample, *layers, each))
        tuned.append(tone_map(sample, *layers, gains[-1]))

    paths = [paths_for(sample, plan.settings.photo.samples) for sample in samples]

    def photo(index: int, more: int = 0) -> Array:
        radiance = plain_photo(jobs.sampler.draw("train", index), more or paths[index], scratch)
        return tone_map(samples[index], radiance, radiance[..., :3], gains[index])

    photo_cost, plain = _timed(photo, count)
    labels_cost, _ = _timed(
        lambda index: plain_labels(samples[index], jobs.sampler.base_body, paths[index], scratch),
        count,
    )
    reference = [photo(index, REFERENCE_SAMPLES) for index in range(count)]

    print("seconds a sample           wall     CPU   CPU ratio")
    costs = {"renderer": tuned_cost, "plain, all passes": photo_cost + labels_cost}
    for name, cost in (costs | {"plain, the photo alone": photo_cost}).items():
        print(f"{name:24}{cost[0]:7.2f}{cost[1]:8.2f}{cost[1] / tuned_cost[1]:9.1f}")
    print(f"PSNR against the plain script at {REFERENCE_SAMPLES} paths: person, whole picture")
    person = np.array([each["mask"] == 1 for each in labels])
    for name, pictures in (("renderer", tuned), ("plain", plain)):
        errors = (np.array(pictures, float) - reference) ** 2
        figures = 10 * np.log10(255**2 / np.array([errors[person].mean(), errors.mean()]))
        print(f"{name:24}{figures[0]:7.1f}{figures[1]:8.1f} dB")
    if picture:
        rows = [np.hstack(pictures) for pictures in (tuned, plain, reference)]
        picture.write_bytes(encode_jpeg(np.vstack(rows), 95, scratch))


def memory(pid: int) -> None:
    """Each minute: the resident MB of a run and of each of its workers, and the samples done."""
    process = Path(f"/proc/{pid}")
    arguments = (process / "cmdline").read_text().split("\0")
    truth = process / "cwd" / arguments[arguments.index("-o") + 1]
    while process.exists():
        children = " ".join(each.read_text() for each in process.glob("task/*/children")).split()
        pages = [Path(f"/proc/{each}/statm").read_text().split()[1] for each in (pid, *children)]
        sizes = [int(each) * os.sysconf("SC_PAGE_SIZE") // 10**6 for each in pages]
        print(sum(1 for _ in truth.glob("**/truth/*.npz")), "samples", *sizes, "MB", flush=True)
        time.sleep(60)


def _timed(work: Callable[[int], Any], count: int) -> tuple[Array, list[Any]]:
    """Wall and CPU seconds for each call, and the results."""
    start = np.array([time.perf_counter(), time.process_time()])
    results = [work(index) for index in range(count)]
    return ([time.perf_counter(), time.process_time()] - start) / count, results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=("compare", "memory"))
    parser.add_argument("--count", type=int)
    parser.add_argument("--picture", type=Path, help="rows: renderer, plain, reference")
    known, rest = parser.parse_known_args()
    if known.what == "compare":
        compare(["--size", "384x512", *rest], known.count or 3, known.picture)
    else:
        memory(int(rest[0]))
