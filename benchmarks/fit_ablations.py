"""KBody's ablations on a rendered split: each row changes one part of the fit.

    python benchmarks/fit_ablations.py SPLIT [--count N] [--rows NAME ...]

Each photo is observed once, without its EXIF. All but the camera's rows get the true camera.
"""

import argparse
import io
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from bodycast import pipeline
from bodycast.evaluation.benchmarks.metrics import pve_t_sc, t_pose_vertices
from bodycast.evaluation.body_figures import body_figures
from bodycast.evaluation.figures import score
from bodycast.fitting.config import Config, load_config
from bodycast.fitting.fitter import fit_body
from bodycast.job import load_job
from bodycast.perception.lens import estimate_tilt
from bodycast.photo import encode_png
from bodycast.results import encode_fit
from bodycast.subjects import Subjects
from bodycast_core.arrays import Array
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.options import Options
from bodycast_core.records.result import Result

DENSE = (
    "joints",
    "beyond",
    "coordinates",
    "relief",
    "bone_directions",
    "bone_twists",
    "normals",
    "build",
)
ROWS = {
    "default": "",
    "height-given": "",
    "estimated-camera": "",
    "default-camera": "weights.tilt = 0",
    "no-dense": "\n".join(f"weights.{name} = 0" for name in DENSE),
    "no-build": "weights.build = 0",
    "no-virtual-joints": "virtual_joints.enabled = false\nmarker_offsets = false",
    "no-alternation": "stages.shape.alternate = false",
    "symmetric-field": (
        f"weights.field_inner = {load_config().weights.field_outer}\n"
        f'silhouette.inner_kernel = "l1"\nsilhouette.inner_scale = 0.007'
    ),
}


def config_of(text: str) -> Config:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "row.toml")).write_text(text)
        return load_config(path=path)


def fit_row(row: str, subjects: Subjects, config: Config, truth: dict[str, Array]) -> Result:
    """Fit the first person with a row's camera and settings. The rows share the detections."""
    scene, subject = subjects.scene, subjects.get()
    intrinsics = {
        "estimated-camera": scene.camera.intrinsics,
        "default-camera": intrinsics_from_focal_mm(
            config.camera.default_focal_mm, *scene.photo.size
        ),
    }.get(row, truth["intrinsics"])
    options = Options(height=float(truth["height"]) if row == "height-given" else None)
    tilt = estimate_tilt(scene.camera.guesses, intrinsics)
    scene = replace(scene, camera=replace(scene.camera, intrinsics=intrinsics, tilt=tilt))
    evidence = replace(subject.evidence, intrinsics=intrinsics, sizes=options.sizes, tilt=tilt)
    fit = fit_body(subjects.job.model, evidence, config)
    return encode_fit(replace(subject, scene=scene, evidence=evidence), fit, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    parser.add_argument("--count", type=int)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    job = load_job(Options(auto_rotate=False))
    configs = {row: config_of(ROWS[row]) for row in arguments.rows}
    photos = sorted(arguments.split.glob("photos/*.jpg"))[: arguments.count]
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for photo in tqdm(photos, disable=None):
        truth = dict(np.load(arguments.split / "truth" / f"{photo.stem}.npz"))
        del truth["depth_front"]  # the surface's figures take longer than a fit
        bare = io.BytesIO(encode_png(np.asarray(Image.open(photo))))
        try:
            subjects = Subjects(pipeline.observe(bare, job), job)
            results = {row: fit_row(row, subjects, each, truth) for row, each in configs.items()}
        except BodycastError as error:
            tqdm.write(f"{photo.name}: {error}")
            continue
        for row, result in results.items():
            for name, value in (score(result, truth) | body_figures(result, truth)).items():
                scores[row][name].append(value)
        mean, true = (t_pose_vertices(open_body(), s) for s in (np.zeros(0), truth["shape"]))
        scores["mean shape"]["pve_t_sc_mm"].append(1000 * pve_t_sc(mean, true))
    print(f"{len(scores['mean shape']['pve_t_sc_mm'])} of {len(photos)} found")
    for row, figures in scores.items():
        print(f"{row}:", ", ".join(f"{k} {np.mean(each):.3g}" for k, each in figures.items()))


if __name__ == "__main__":
    main()
