"""The CSV that Epic's Live Link Face saves for a take in ARKit mode.

A header names the columns: Timecode, BlendShapeCount, ARKit's 52 shapes in PascalCase, and the
yaw, pitch and roll of the head and of each eye, in radians. The eyes' angles repeat the eyeLook
shapes, and are not read. A frame that shows no face has a count of 0, and no values.
"""

import math
import re

import numpy as np

from ..arrays import Array
from ..body.expressions import ARKIT_SHAPES
from ..errors import BodycastError
from ..formats.table import Table
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from .clip import MAX_FRAMES
from .face import FaceClip

TIMECODE_TITLE = "Timecode"

_TIMECODE = re.compile(r"(?a)(\d{1,2}):(\d\d):(\d\d)[:;](\d{1,3}(?:[.,]\d+)?)")
_RATES = (24, 25, 30, 50, 60, 100, 120, 1000)
_USUAL_RATE = 60  # of the timecode, also in a take of 30 frames a second
_DAY_SECONDS = 86400
_HEAD = ("HeadYaw", "HeadPitch", "HeadRoll")
_HEAD_AXES = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, 1]])


def parse_live_link_face(table: Table) -> FaceClip:
    """Read a take, from its first row on. Columns are found by name, in any case and order."""
    name, count = table.name, table.text.count("\n") + 1 - table.header_line
    if count > MAX_FRAMES:
        raise BodycastError(f"{name} has {count:,} rows; the limit is {MAX_FRAMES:,}.")
    shapes = [shape for shape in ARKIT_SHAPES if table.column(shape) is not None]
    if not shapes:
        raise BodycastError(f"{name} has no column of a blend shape, such as JawOpen.")
    has_head = None not in map(table.column, _HEAD)
    columns = {title: table.column(title) or 0 for title in (*shapes, *(_HEAD * has_head))}
    time_column, count_column = table.column(TIMECODE_TITLE) or 0, table.column("BlendShapeCount")
    timecodes, values, has_face = [], [], []
    for number, row in table.rows():
        place = f"Line {number} of {name}"
        if not (timecode := _TIMECODE.fullmatch(row[time_column])):
            raise BodycastError(f"{place} has no timecode, such as 14:03:52:28.")
        if any(row[len(table.titles) :]):
            raise BodycastError(f"{place} has more cells than the header. Use decimal points.")
        timecodes.append([float(each.replace(",", ".")) for each in timecode.groups()])
        has_face.append(count_column is None or row[count_column] != "0")
        if has_face[-1]:
            values.append(
                np.array([_number(row[k], title, place) for title, k in columns.items()])
            )
    if not values:
        raise BodycastError(f"{name} has no frame with a face.")
    seconds = _seconds(np.array(timecodes), name)[has_face]
    seconds, kept = np.unique(seconds, return_index=True)  # the app repeats a timecode at times
    weights, angles = np.split(np.array(values)[kept], [len(shapes)], axis=1)
    curves = dict(zip(shapes, weights.clip(0, 1).T, strict=True))
    return FaceClip(name, seconds, curves, _head_rotvecs(angles, name) if angles.any() else None)


def _number(cell: str, title: str, place: str) -> float:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BodycastError(f"{place} has {cell[:20]!r} for {title}, which is no number.")
    return number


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
