"""Rhubarb Lip Sync's mouth cues, in its TSV, XML and JSON formats, as viseme curves.

A cue is one of nine mouth shapes, from a time in seconds until the next cue.
"""

import json
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..body.expressions import VISEMES
from ..errors import BodycastError
from ..formats.numeric_file import is_moderate
from .clip import MAX_FRAMES
from .face import FaceClip

_VISEME_OF = {"A": "PP", "B": "SS", "C": "E", "D": "aa", "E": "O", "F": "U", "G": "FF", "H": "nn"}
_VISEME_OF |= {"X": "sil"}
_MAX_CHARACTERS = 10**7  # the most cues, in JSON, have 6 million
_BLEND_SECONDS = 0.1  # from one shape to the next, where both last so long
# Whatever else parts or rounds the lips is held at zero, or they could not close on a "P".
_SILENCED = (
    *("jawOpen", "mouthClose", "mouthFunnel", "mouthPucker", "mouthRollLower", "mouthRollUpper"),
    *("mouthUpperUpLeft", "mouthUpperUpRight", "mouthLowerDownLeft", "mouthLowerDownRight"),
    *("mouthShrugLower", "mouthShrugUpper", "tongueOut"),
)

_Cue = tuple[Any, Any, Any]  # its start, its end and its shape, as the file has them


def parse_rhubarb(text: str, name: str) -> FaceClip:
    """Read cues in whichever format the text has. Each is reached in full, however short."""
    if len(text) > _MAX_CHARACTERS:
        raise BodycastError(
            f"{name} is no take, and cues have {_MAX_CHARACTERS / 1e6:g} MB at most."
        )
    parse = {"{": _json_cues, "<": _xml_cues}.get(text.lstrip()[:1], _tsv_cues)
    unknown_format = (
        f"{name} is neither Live Link Face's CSV nor Rhubarb Lip Sync's TSV, XML or JSON"
    )
    try:
        cues = parse(text)
        times = np.array([(float(start), float(end)) for start, end, _ in cues]).reshape(-1, 2)
        shapes = [shape.strip().upper() for _, _, shape in cues]
    except (ValueError, ElementTree.ParseError) as error:  # these name the line or the value
        raise BodycastError(f"{unknown_format}: {error!s:.100}.") from error
    except (TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
        raise BodycastError(
            f"{unknown_format}: a cue needs a start, an end and a shape."
        ) from error
    if not cues:
        raise BodycastError(f"{name} has no mouth cues.")
    if len(cues) > MAX_FRAMES:
        raise BodycastError(f"{name} has {len(cues):,} cues; the limit is {MAX_FRAMES:,}.")
    if unknown := [shape for shape in shapes if shape not in _VISEME_OF]:
        raise BodycastError(f"{name} has the mouth shape {unknown[0][:20]!r}: use A to H, and X.")
    edges = np.append(0, times)  # the start of each pause before a cue, and of the cue
    if not is_moderate(edges):
        raise BodycastError(f"A time in {name} is vast, or is no number.")
    if np.diff(edges).min() < 0:
        raise BodycastError(f"The cues of {name} are not in the order of their times.")
    visemes = np.array([f"viseme_{_VISEME_OF[each]}" for shape in shapes for each in ("X", shape)])
    lengths = np.diff(edges)
    is_held = lengths > 0
    is_held[-1] = True  # a TSV's last line has no length, and shuts the mouth
    starts, lengths, visemes = edges[:-1][is_held], lengths[is_held], visemes[is_held]
    before, after = np.append(0, lengths[:-1]), np.where(lengths > 0, lengths, _BLEND_SECONDS)
    halves = np.minimum(np.minimum(before, after), _BLEND_SECONDS) / 2
    # A cue holds between its two blends. After the last, the clip ends with the recording.
    holds = np.column_stack([starts + halves, starts + lengths - np.append(halves[1:], 0)])
    seconds = np.maximum.accumulate(holds.ravel().clip(max=edges[-1]))
    curves = {viseme: (visemes == viseme).repeat(2).astype(float) for viseme in VISEMES}
    return FaceClip(name, seconds, curves | dict.fromkeys(_SILENCED, 0 * seconds))


def _tsv_cues(text: str) -> list[_Cue]:
    """A spreadsheet may have saved them with commas, semicolons, quotes or decimal commas."""
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        cells = re.sub(r'[";]|,(?!\d)', " ", line).replace(",", ".").split()
        if len(cells) not in (0, 2):
            raise ValueError(f"line {number} is not a time and a shape")
        rows += [cells] * bool(cells)
    following = [*rows[1:], *rows[-1:]]
    return [(start, end, shape) for (start, shape), (end, _) in zip(rows, following, strict=True)]


def _json_cues(text: str) -> list[_Cue]:
    return [(cue["start"], cue["end"], cue["value"]) for cue in json.loads(text)["mouthCues"]]


def _xml_cues(text: str) -> list[_Cue]:
    if "<!DOCTYPE" in text:  # Rhubarb writes none, and its entities could expand without end
        raise ValueError("it declares a document type")
    cues = ElementTree.fromstring(text.lstrip()).iter("mouthCue")
    return [(cue.get("start"), cue.get("end"), cue.text) for cue in cues]
