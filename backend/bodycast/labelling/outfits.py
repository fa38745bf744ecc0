"""The table that says what each photo's person wears, and holding a parsing to it."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.textfile import read_text
from bodycast_core.records.parsing import KINDS, Label, Outfit

_MAX_BYTES = 10**7
_ALWAYS = (Label.BACKGROUND, Label.SKIN, Label.HAIR)
_CLOTH = [Label.TOP, Label.OUTERWEAR, Label.TROUSERS, Label.SKIRT, Label.DRESS]
_NAMES = {label.name.lower(): label for label in Label}


@dataclass(frozen=True)
class Wears:
    """One row. With no labels, the photo is to be left out."""

    labels: frozenset[Label]
    outfit: Outfit


def read_outfits(path: Path) -> dict[str, Wears]:
    """The rows of a CSV file by their photos' stems. docs/research/training.md describes it."""
    text = read_text(path, _MAX_BYTES)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = {}
    for number, cells in enumerate(csv.DictReader(io.StringIO(text), delimiter=delimiter), 2):
        row = {key.strip().lower(): (cell or "").strip() for key, cell in cells.items() if key}
        if not row.keys() >= {"photo", "wears"}:
            raise BodycastError(f"{path} needs the columns `photo` and `wears`.")
        try:
            rows[row["photo"]] = _wears({key: cell.lower() for key, cell in row.items()})
        except ValueError as error:
            raise BodycastError(f"{path}, line {number}: {error}") from error
    return rows


def _wears(row: dict[str, str]) -> Wears:
    words = row["wears"].split()
    if words in ([], ["skip"]):
        return Wears(frozenset(), {})
    given = {name: row[name] for name in KINDS if row.get(name)}
    checked = [(word, tuple(_NAMES)) for word in words]
    for word, known in checked + [(kind, KINDS[name]) for name, kind in given.items()]:
        if word not in known:
            raise ValueError(f"{word!r} is not one of {', '.join(known)}.")
    outfit: Outfit = {
        name: "none" for name in ("outerwear", "hat", "glasses") if name not in words
    }
    if legwear := [kind for kind in KINDS["legwear"] if kind in words]:
        outfit["legwear"] = legwear[-1]  # a skirt or a dress goes over leggings
    return Wears(frozenset([*_ALWAYS, *map(_NAMES.__getitem__, words)]), outfit | given)


def restricted(chances: Array, labels: frozenset[Label]) -> Array:
    """(..., 15) chances of these labels alone. What was taken for cloth stays cloth."""
    kept = (chances + 1e-9) * [label in labels for label in Label]
    cloth = kept[..., _CLOTH].sum(-1, keepdims=True)
    kept[..., _CLOTH] *= chances[..., _CLOTH].sum(-1, keepdims=True) / np.maximum(cloth, 1e-12)
    return kept / kept.sum(-1, keepdims=True)
