"""The timings, and the targets' verdicts, as Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from .cases import Timing

Timings = Mapping[str, Mapping[str, Timing]]  # by row, then by interface

NAMES = {"cli": "CLI, warm", "python": "Python", "socket": "Socket", "blender": "Blender"}
_COLUMNS = {  # each one's interface and field
    "CLI, cold": ("cli", "cold"),
    **{name: (door, "warm") for door, name in NAMES.items()},
    "of it, the import": ("blender", "importing"),
    "longest other stall": ("blender", "stall"),
    "in CPU time": ("blender", "stall_cpu"),
    "Peak GB": ("cli", "gigabytes"),
}
_MOST_GROWTH = 1.1


def report(timings: Timings) -> str:
    rows = [
        [name, *(_number(_get(timings, name, *column)) for column in _COLUMNS.values())]
        for name in timings
    ]
    verdicts = []
    for target, limit, unit, figures in _targets(timings):
        if known := {where: each for where, each in figures.items() if each is not None}:
            where = max(known, key=known.__getitem__)
            verdict = "met" if known[where] <= limit else "**missed**"
            worst = f"{_number(known[where])}{unit}" + f" ({where})" * (len(known) > 1)
            verdicts.append([target, f"{limit:g}{unit}", worst, verdict])
    tables = (
        _table(["Seconds", *_COLUMNS], rows),
        _table(["Target", "At most", "Measured, at worst", ""], verdicts),
    )
    return "\n\n".join(tables)


def _targets(timings: Timings) -> Iterator[tuple[str, float, str, Mapping[str, float | None]]]:
    def column(door: str, field: str, rows: Iterable[str] = timings) -> dict[str, float | None]:
        return {row: _get(timings, row, door, field) for row in rows}

    yield "`bodycast --help`", 0.3, " s", column("cli", "cold", ["help"])
    avatars = [row for row in timings if row.startswith("avatar") and row.endswith("MP")]
    yield "A cold `bodycast avatar`", 10, " s", column("cli", "cold", avatars)
    for kind in ("fit", "scan", "avatar"):
        ratios = {}
        for name, where in list(_COLUMNS.items())[: 1 + len(NAMES)]:
            small, large = (_get(timings, f"{kind}, {size} MP", *where) for size in (1, 48))
            ratios[name] = large / small if small and large else None
        yield f"48 MP against 1 MP: {kind}", 2, "×", ratios
    quarters = "a batch's last quarter against its first"
    yield f"Time a photo: {quarters}", _MOST_GROWTH, "×", column("cli", "time_growth")
    yield f"Memory: {quarters}", _MOST_GROWTH, "×", column("cli", "memory_growth")
    yield "Blender's stall, the import aside", 0.1, " s", column("blender", "stall")


def _get(timings: Timings, row: str, door: str, field: str) -> float | None:
    return getattr(timings.get(row, {}).get(door), field, None)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.{3 if value < 0.1 else 2 if value < 10 else 1}f}"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))
