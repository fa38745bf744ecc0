"""The photos' figures as means: over the whole set, and by skin tone and build."""

from dataclasses import dataclass

import numpy as np

from .figures import Figures, Truth

# Each trait's key in the truth, its groups, and the values that part them.
_GROUPS = {
    "skin": ("skin_tone", ("light", "medium", "dark"), (1 / 3, 2 / 3)),
    "build": ("weight", ("slim", "average", "heavy"), (0.4, 0.8)),
}
_SHARES = ("found", "_iou", "_inside", "_covered")  # a photo that lacks one of these scores 0


@dataclass(frozen=True)
class Scored:
    name: str
    groups: tuple[str, ...]
    figures: Figures


def groups_of(truth: Truth) -> tuple[str, ...]:
    return tuple(
        f"{names[np.digitize(truth[key], bounds)]} {trait}"
        for trait, (key, names, bounds) in _GROUPS.items()
        if key in truth
    )


def summarize(photos: list[Scored]) -> dict[str, Figures]:
    """The means of "all", and of each group that has a photo."""
    groups = [f"{name} {trait}" for trait, (_, names, _) in _GROUPS.items() for name in names]
    members = {"all": photos} | {
        group: [photo for photo in photos if group in photo.groups] for group in groups
    }
    names = list(dict.fromkeys(name for photo in photos for name in photo.figures))
    return {group: _means(each, names) for group, each in members.items() if each}


def table(summary: dict[str, Figures]) -> str:
    """A row for each figure and a column for each group."""
    names = list(dict.fromkeys(name for figures in summary.values() for name in figures))
    order = [name.removesuffix("_of_some") for name in names]
    names.sort(key=lambda name: order.index(name.removesuffix("_of_some")))
    rows = [["", *summary]]
    rows += [[name, *(_cell(name, each) for each in summary.values())] for name in names]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )


def _means(photos: list[Scored], names: list[str]) -> Figures:
    means: Figures = {"photos": len(photos)}
    for name in names:
        values = [photo.figures[name] for photo in photos if name in photo.figures]
        if name.endswith(_SHARES) or len(values) == len(photos):
            means[name] = sum(values) / len(photos)
        elif values:
            means[f"{name}_of_some"] = sum(values) / len(values)
    return means


def _cell(name: str, figures: Figures) -> str:
    decimals = 0 if name == "photos" else 3 if name.endswith(_SHARES) else 2
    return f"{figures[name]:.{decimals}f}" if name in figures else "-"
