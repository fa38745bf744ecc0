"""Score the fit of partial photos with and without completion.

    python benchmarks/completion.py SET... [--count N] [--pictures OUT]

A set's photos are crops, like those of eval/headless. Or it is a split of `bodycast render`, whose
whole people are cut in turn below the chin, at the thighs, and both.
"""

import argparse
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from bodycast import pipeline
from bodycast.completion.completer import complete
from bodycast.evaluation.figures import Figures, Truth, score
from bodycast.evaluation.report import Scored, summarize, table
from bodycast.fitting.fitter import fit_body
from bodycast.job import load_job
from bodycast.perception.inference import perceive_person
from bodycast.perception.keypoints import COCO_ORDER, Keypoints, indices
from bodycast.photo import encode_png, read_photo
from bodycast.photo.truth_files import photo_path, read_truth, truth_paths
from bodycast.subjects import Subjects
from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE
from bodycast_core.body.skeleton import SIDES
from bodycast_core.errors import BodycastError
from bodycast_core.options import Options
from bodycast_core.records.result import Result

SHOWN = "body_inside", "body_unseen_iou", "joints_mm"
CUTS = (0.17, 1.1), (-0.1, 0.6), (0.17, 0.6)  # from 0 at the crown to 1 at the soles
JOINTS = indices(
    "nose", *(f"{s}_{n}" for s in SIDES for n in ("shoulder", "hip", "knee", "ankle"))
)


def partial_photos(folder: Path) -> Iterator[tuple[str, bytes, Truth]]:
    cuts = cycle(CUTS)
    for path in truth_paths(folder):
        photo, truth = photo_path(path), read_truth(path)
        if "rows" in truth:
            yield path.stem, photo.read_bytes(), truth
        elif truth["framing"] == "whole" and truth["keypoints"][:, 2].all():
            ends = np.flatnonzero(truth["mask_unoccluded"].any(1))[[0, -1]]
            rows = (ends[0] + np.ptp(ends) * np.array(next(cuts))).clip(0, len(truth["mask"]))
            truth["rows"] = rows.astype(int)
            yield path.stem, encode_png(read_photo(photo).rgb[slice(*truth["rows"])]), truth


def unseen_figures(result: Result, truth: Truth) -> Figures:
    figures = {name: each for name, each in score(result, truth).items() if name in SHOWN}
    if "keypoints" in truth:
        top, bottom = truth["rows"]
        true = truth["keypoints"][:, :2] - (0, top)
        lacking = (true[:, 1] < 0) | (true[:, 1] > bottom - top)
        misses = np.linalg.norm(result.keypoints - true, axis=1)[lacking]
        figures["unseen_keypoint_percent"] = 100 * misses.mean() / truth["person_height"]
    return figures


def compare(photo: bytes, truth: Truth, picture: Path | None) -> tuple[Figures, Figures]:
    """The figures with the pose prior alone, and with completion."""
    job, sightings = load_job(Options(auto_rotate=False)), []
    scene = pipeline.observe(io.BytesIO(photo), job)
    subject = Subjects(scene, job).get()
    evidence = subject.evidence
    assert evidence.mask is not None

    def detect(rgb: Array, box: Array) -> Keypoints:
        sightings.append(perceive_person(rgb, box, job.networks.decoders).dense.keypoints)
        return sightings[0]

    def figures_with(keypoints: Keypoints) -> Figures:
        extended = replace(evidence, keypoints=keypoints)
        fit = fit_body(job.model, extended, job.config)
        result = pipeline.make_result(subject, fit, "fit", job)
        return {"found": 1.0} | unseen_figures(result, truth)

    alone = figures_with(evidence.keypoints)
    if not (completion := complete(scene.photo.rgb, evidence.mask, evidence.keypoints, detect)):
        return alone, alone | {"partial_found": 0}
    if picture:
        picture.write_bytes(completion.png(scene.photo.size))
    surest = np.maximum(evidence.keypoints.confidence, sightings[0].confidence)
    return alone, figures_with(completion.keypoints) | {
        "partial_found": 1.0,
        "missing_joints_found": float((surest[JOINTS] > SEEN_CONFIDENCE).all()),
        "keypoints_added": completion.added[COCO_ORDER].sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--count", type=int, help="of each set's photos")
    parser.add_argument("--pictures", type=Path, help="a folder for the completed pictures")
    given = parser.parse_args()
    if given.pictures:
        given.pictures.mkdir(parents=True, exist_ok=True)
    for folder in given.sets:
        columns: dict[str, list[Scored]] = {"pose prior": [], "completion": []}
        for name, photo, truth in islice(partial_photos(folder), given.count):
            picture = given.pictures and given.pictures / f"{folder.name}_{name}.png"
            try:
                both = compare(photo, truth, picture)
            except BodycastError:
                both = {"found": 0}, {"found": 0}
            for column, figures in zip(columns.values(), both, strict=True):
                column.append(Scored(name, (), figures))
        means = {name: summarize(column)["all"] for name, column in columns.items()}
        print(f"\n{folder}\n{table(means)}", flush=True)


if __name__ == "__main__":
    main()
