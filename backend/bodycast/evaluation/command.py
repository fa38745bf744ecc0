"""Going through a dataset: each photo's result is made or read, and then scored."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from bodycast_core.errors import BodycastError
from bodycast_core.options import SPLITS, Kind, Options
from bodycast_core.process.staging import staged
from bodycast_core.records.result import Result
from bodycast_core.result_file import read_result

from .. import pipeline
from ..job import check_options, load_body
from ..photo.truth_files import photo_path, read_truth, truth_paths
from ..runtime.progress import NOTICES
from ..runtime.threads import one_blas_thread
from .benchmarks.scoring import score_benchmark
from .body_figures import body_figures
from .figures import Figures, Truth, score
from .mesh_distance import is_of_model, mesh_distances
from .report import Scored, groups_of, summarize, table


@dataclass(frozen=True)
class EvaluationSettings:
    dataset: Path
    split: str | None = None  # by default the first of test, validation and train that is there
    count: int | None = None  # of photos, the first by name
    kind: Kind = "scan"
    results: Path | None = None  # a folder of results to score, instead of making them
    mesh_distance: bool = True
    output: Path | None = None  # JSON
    benchmark: str | None = None  # the dataset is the user's copy of this one of KBody's
    files: Sequence[Path] = ()  # folders with the licensed files that it needs


def evaluate(evaluation: EvaluationSettings, options: Options) -> int:
    """Print the table. A photo without a result counts in it, and is not a failure."""
    if (output := evaluation.output) and output.exists():
        raise BodycastError(f"{output} exists already: name a new file.")
    for folder in (output and output.parent, evaluation.results):
        if folder and not folder.is_dir():
            raise BodycastError(f"The folder {folder} does not exist.")
    check_options(options, NOTICES)
    options = replace(options, auto_rotate=False)  # the truth is in the files' own pixels
    if name := evaluation.benchmark:
        folder = evaluation.dataset
        photos = score_benchmark(name, folder, evaluation.files, evaluation.count, options)
    else:
        folder = find_split(evaluation.dataset, evaluation.split)
        paths = truth_paths(folder)[: evaluation.count]
        photos = [
            _score_photo(p, evaluation, options) for p in tqdm(paths, disable=None, leave=False)
        ]
    summary = summarize(photos)
    print(table(summary))
    if output:
        report = {
            "set": str(folder),
            "means": summary,
            "photos": {p.name: p.figures for p in photos},
        }
        with staged(output) as stand_in:
            stand_in.write_text(json.dumps(report, indent=1) + "\n")
    return 0


def find_split(dataset: Path, split: str | None) -> Path:
    """The folder with photos/ and truth/. The training split is the dataset's own."""
    for name in [split] if split else SPLITS:
        folder = dataset if name == "train" else dataset / name
        if truth_paths(folder):
            return folder
    if split and dataset.is_dir():
        raise BodycastError(f"{dataset} has no {split} samples.")
    raise BodycastError(f"{dataset} is no dataset: it needs photos/NAME.jpg and truth/NAME.npz.")


def _score_photo(path: Path, evaluation: EvaluationSettings, options: Options) -> Scored:
    truth = _read_truth(path)
    try:
        if evaluation.results:
            result = read_result(evaluation.results / path.stem / "result.npz")
        else:
            result = pipeline.run(photo_path(path), evaluation.kind, options)
    except BodycastError as error:
        tqdm.write(f"{path.stem}: {error}", sys.stderr)
        return Scored(path.stem, groups_of(truth), {"found": 0})
    figures = {"found": 1.0} | score(result, truth) | body_figures(result, truth)
    if evaluation.mesh_distance and result.scan is not None:
        figures |= _paper_figures(result, truth, options)
    return Scored(path.stem, groups_of(truth), figures)


def _paper_figures(result: Result, truth: Truth, options: Options) -> Figures:
    """Measure FACSIMILE's mesh distance, if truth and result are of the chosen body model."""
    if "body_gender" not in truth:
        return {}
    model = load_body(replace(options, gender=result.model.gender))
    truth_model = load_body(replace(options, gender=truth["body_gender"].item()))
    if model.digest != result.model.digest or not is_of_model(truth, truth_model):
        return {}
    with one_blas_thread():
        return mesh_distances(result, model, truth_model, truth)


def _read_truth(path: Path) -> Truth:
    truth = read_truth(path)
    if "mask" not in truth or truth["mask"].ndim != 2:
        raise BodycastError(f"{path} is no photo's truth: it needs a `mask` of rows and columns.")
    return truth
