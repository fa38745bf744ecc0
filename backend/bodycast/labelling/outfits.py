"""The table that says what each photo's person wears, and holding a parsing to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.table import find_table
from bodycast_core.formats.textfile import read_text
from bodycast_core.records.parsing import KINDS, Label, Outfit

from ..photo.finding import folded_name
from .corrections import Correction

_MAX_BYTES = 10**7
_ALWAYS = (Label.BACKGROUND, Label.SKIN, Label.HAIR)
_CLOTH = [Label.TOP, Label.OUTERWEAR, Label.TROUSERS, Label.SKIRT, Label.DRESS]
_OPTIONAL = (*KINDS, "corrections")
_NAMES = {label.name.lower(): label for label in Label}


@dataclass(frozen=True)
class Wears:
    """One row. With no labels, the photo is to be left out."""

    labels: frozenset[Label]
    outfit: Outfit
    corrections: tuple[Correction, ...] = ()


def read_outfits(path: Path) -> dict[str, Wears]:
    """Read a CSV file's rows, for `row_of`. docs/research/training.md describes it."""
    table = find_table(read_text(path, _MAX_BYTES), path.name, "photo", "wears")
    if table is None:
        raise BodycastError(f"{path} needs the columns `photo` and `wears`.")
    columns = {title: table.column(title) for title in ("photo", "wears", *_OPTIONAL)}
    rows: dict[str, Wears] = {}
    for number, cells in table.rows():
        row = {title: cells[k].lower() for title, k in columns.items() if k is not None}
        try:
            if any(cells[len(table.titles) :]):
                raise ValueError("it has more cells than the header. Put spaces between classes.")
            photo, wears = folded_name(PureWindowsPath(row["photo"]).name), _wears(row)
            if not photo:
                raise ValueError("it names no photo.")
            if rows.setdefault(photo, wears) != wears:
                raise ValueError(f"an earlier line gives {photo!r} another outfit.")
        except ValueError as error:
            raise BodycastError(f"{path}, line {number}: {error}") from error
    return rows


def row_of(photo: Path, outfits: Mapping[str, Wears]) -> str | None:
    """Find the key of the row that names a photo, with its suffix or without."""
    return next(filter(outfits.__contains__, map(folded_name, (photo.name, photo.stem))), None)


def _wears(row: dict[str, str]) -> Wears:
    words = re.findall(r"[^\s,;]+", row["wears"])
    if words in ([], ["skip"]):
        return Wears(frozenset(), {})
    given = {name: row[name] for name in KINDS if row.get(name)}
    checked = [(word, tuple(_NAMES)) for word in words]
    for word, known in checked + [(kind, KINDS[name]) for name, kind in given.items()]:
        if word not in known:
            raise ValueError(f"{word[:40]!r} is not one of {', '.join(known)}.")
    outfit: Outfit = {
        name: "none" for name in ("outerwear", "hat", "glasses") if name not in words
    }
    if legwear := [kind for kind in KINDS["legwear"] if kind in words]:
        outfit["legwear"] = legwear[-1]  # a skirt or a dress goes over leggings
    labels = frozenset([*_ALWAYS, *map(_NAMES.__getitem__, words)])
    polygons = filter(str.strip, row.get("corrections", "").split("/"))
    return Wears(labels, outfit | given, tuple(map(Correction.read, polygons)))


def restricted(chances: Array, labels: frozenset[Label]) -> Array:
    """(..., 15) chances of these labels alone. What was taken for cloth stays cloth."""
    kept = (chances + 1e-9) * [label in labels for label in Label]
    cloth = kept[..., _CLOTH].sum(-1, keepdims=True)
    kept[..., _CLOTH] *= chances[..., _CLOTH].sum(-1, keepdims=True) / np.maximum(cloth, 1e-12)
    return kept / kept.sum(-1, keepdims=True)
