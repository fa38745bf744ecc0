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
from bodycast.perception.lens import estimate_tilt
from bodycast.perception.scene import Scene
from bodycast.photo import encode_png
from bodycast_core.arrays import Array
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.options import Options

DENSE = ("joints", "coordinates", "relief", "bone_directions", "bone_twists", "normals", "build")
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


def scene_of(row: str, scene: Scene, config: Config, truth: dict[str, Array]) -> Scene:
    intrinsics = {
        "estimated-camera": scene.intrinsics,
        "default-camera": intrinsics_from_focal_mm(
            config.camera.default_focal_mm, *scene.photo.size
        ),
    }.get(row, truth["intrinsics"])
    options = Options(height=float(truth["height"]) if row == "height-given" else None)
    tilt = estimate_tilt(scene.guesses, intrinsics)
    changed = replace(scene, config=config, intrinsics=intrinsics, options=options, tilt=tilt)
    subject = scene.subject()  # MediaPipe need not look again
    evidence = replace(subject.evidence, intrinsics=intrinsics, sizes=options.sizes, tilt=tilt)
    changed.subjects[1] = replace(subject, evidence=evidence)
    return changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    parser.add_argument("--count", type=int)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    configs = {row: config_of(ROWS[row]) for row in arguments.rows}
    photos = sorted(arguments.split.glob("photos/*.jpg"))[: arguments.count]
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for photo in tqdm(photos, disable=None):
        truth = dict(np.load(arguments.split / "truth" / f"{photo.stem}.npz"))
        del truth["depth_front"]  # the surface's figures take longer than a fit
        bare = io.BytesIO(encode_png(np.asarray(Image.open(photo))))
        try:
            scene = pipeline.observe(bare, Options())
            scenes = {row: scene_of(row, scene, each, truth) for row, each in configs.items()}
        except BodycastError as error:
            tqdm.write(f"{photo.name}: {error}")
            continue
        for row, each in scenes.items():
            (result,) = pipeline.results_of(each, "fit", each.options)
            for name, value in (score(result, truth) | body_figures(result, truth)).items():
                scores[row][name].append(value)
        mean, true = (t_pose_vertices(open_body(), s) for s in (np.zeros(0), truth["shape"]))
        scores["mean shape"]["pve_t_sc_mm"].append(1000 * pve_t_sc(mean, true))
    print(f"{len(scores['mean shape']['pve_t_sc_mm'])} of {len(photos)} found")
    for row, figures in scores.items():
        print(f"{row}:", ", ".join(f"{k} {np.mean(each):.3g}" for k, each in figures.items()))


if __name__ == "__main__":
    main()
