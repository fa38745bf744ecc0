"""The CSV that Epic's Live Link Face saves for a take in ARKit mode.

A header names the columns: Timecode, BlendShapeCount, ARKit's 52 shapes in PascalCase, and the
yaw, pitch and roll of the head and of each eye, in radians. The eyes' angles repeat the eyeLook
shapes, and are not read. A frame that shows no face has a count of 0, and no values.
"""

import csv
import re
from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..body.expressions import ARKIT_SHAPES
from ..errors import BodycastError
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from .clip import MAX_FRAMES
from .face import FaceClip

HEADER = re.compile(r'"?timecode"? *([,;\t])', re.IGNORECASE)  # spreadsheets vary the separator

_TIMECODE = re.compile(r"(?a)(\d{1,2}):(\d\d):(\d\d)[:;](\d{1,3}(?:\.\d+)?)")
_RATES = (24, 25, 30, 50, 60, 100, 120, 1000)
_USUAL_RATE = 60  # of the timecode, also in a take of 30 frames a second
_DAY_SECONDS = 86400
_HEAD = ("headyaw", "headpitch", "headroll")
_HEAD_AXES = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, 1]])


def parse_live_link_face(text: str, name: str, separator: str) -> FaceClip:
    """Read a take, from its first row on. Columns are found by name, in any case and order."""
    lines = text.splitlines()
    if len(lines) > MAX_FRAMES + 1:
        raise BodycastError(f"{name} has {len(lines):,} rows; the limit is {MAX_FRAMES:,}.")
    rows = _rows(lines, separator, name)
    header = [title.lower() for title in next(rows)]
    shapes = [shape for shape in ARKIT_SHAPES if shape.lower() in header]
    if not shapes:
        raise BodycastError(f"{name} has no column of a blend shape, such as JawOpen.")
    has_head = {*_HEAD} <= {*header}
    columns = [header.index(title.lower()) for title in (*shapes, *(_HEAD * has_head))]
    timecodes, values, has_face = [], [], []
    for number, row in enumerate(rows, 2):
        if not any(row):
            continue
        if not (timecode := _TIMECODE.fullmatch(row[0])):
            raise BodycastError(f"Line {number} of {name} has no timecode, such as 14:03:52:28.")
        timecodes.append([float(each) for each in timecode.groups()])
        has_face.append(header[1] != "blendshapecount" or row[1:2] != ["0"])
        if has_face[-1]:
            values.append(_numbers(row, columns, f"Line {number} of {name}"))
    if not values:
        raise BodycastError(f"{name} has no frame with a face.")
    seconds = _seconds(np.array(timecodes), name)[has_face]
    seconds, kept = np.unique(seconds, return_index=True)  # the app repeats a timecode at times
    weights, angles = np.split(np.array(values)[kept], [len(shapes)], axis=1)
    curves = dict(zip(shapes, weights.clip(0, 1).T, strict=True))
    return FaceClip(name, seconds, curves, _head_rotvecs(angles, name) if angles.any() else None)


def _rows(lines: list[str], separator: str, name: str) -> Iterator[list[str]]:
    try:
        for row in csv.reader(lines, delimiter=separator):
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise BodycastError(f"{name} is damaged: {error}.") from error


def _numbers(row: list[str], columns: list[int], place: str) -> Array:
    try:
        numbers = np.array([float(row[column].replace(",", ".")) for column in columns])
    except (ValueError, IndexError) as error:
        raise BodycastError(f"{place} lacks a number.") from error
    if not np.isfinite(numbers).all():
        raise BodycastError(f"{place} has a number that is not finite.")
    return numbers


def _seconds(timecodes: Array, name: str) -> Array:
    """(K,) times since the first of (K, 4) hours, minutes, seconds and frames.

    The file does not state its rate: that is the lowest at which the frames fit in a second.
    """
    whole, frames = timecodes[:, :3] @ (3600, 60, 1), timecodes[:, 3]
    least = frames.max() if np.ptp(whole) else max(frames.max(), _USUAL_RATE - 1)
    steps = np.diff(whole + frames / next(rate for rate in _RATES if rate > int(least)))
    steps[steps < -_DAY_SECONDS / 2] += _DAY_SECONDS  # past midnight
    if steps.min(initial=0) < -1:
        raise BodycastError(f"The timecodes of {name} run backward.")
    return np.maximum.accumulate(np.append(0, steps.cumsum()))


def _head_rotvecs(angles: Array, name: str) -> Array:
    """(K, 3) rotation vectors from (K, 3) yaws, pitches and rolls."""
    if np.abs(angles).max() > np.pi:
        raise BodycastError(f"The head's angles in {name} are not in radians.")
    yaw, pitch, roll = rotvecs_to_matrices(angles.T[..., None] * _HEAD_AXES[:, None])
    return matrices_to_rotvecs(yaw @ pitch @ roll)
