"""Fitting and scoring each photo of a benchmark."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.options import Options
from bodycast_core.records.result import Result

from ... import pipeline
from ...job import load_body
from ...perception.person_detection import box_iou
from ..report import Scored
from . import ehf, hbw, ssp3d
from .cases import Case, Downloads

_CASES = {"ehf": ehf.cases, "ssp3d": ssp3d.cases, "hbw": hbw.cases}


def score_benchmark(
    name: str, folder: Path, files: Sequence[Path], count: int | None, options: Options
) -> list[Scored]:
    """Score the first `count` photos. `files` are folders with the other licensed files."""
    if options.body is None:
        raise BodycastError("The benchmarks compare SMPL-X's vertices: give its file with --body.")
    for each in (folder, *files, options.keypoints):
        if each and not each.is_dir():
            raise BodycastError(f"The folder {each} does not exist.")
    cases = _CASES[name](folder, Downloads(files), load_body(options))[:count]
    return [_scored(case, options) for case in tqdm(cases, disable=None, leave=False)]


def _scored(case: Case, options: Options) -> Scored:
    """Score one case. A photo without a fit counts as not found; damaged truth ends the run."""
    try:
        result = _fit(case, options)
    except BodycastError as error:
        tqdm.write(f"{case.name}: {error}", sys.stderr)
        return Scored(case.name, (), {"found": 0})
    return Scored(case.name, (), {"found": 1.0} | case.score(result))


def _fit(case: Case, options: Options) -> Result:
    keypoints = options.keypoints and options.keypoints / case.keypoints
    options = replace(options, keypoints=keypoints, person=1)
    result = pipeline.run(case.photo, "fit", options)
    if case.box is not None and (person := person_in(case.box, result.people_boxes)) != 1:
        return pipeline.run(case.photo, "fit", replace(options, person=person))
    return result


def person_in(box: Array, people_boxes: Array) -> int:
    """The number, from 1, of the person whose box has the highest IoU with this one."""
    return int(box_iou(box[None], people_boxes).argmax()) + 1
