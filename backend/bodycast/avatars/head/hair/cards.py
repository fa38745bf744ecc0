"""Alpha cards: strips that are traced over the solid hair, along its strands and the photo's."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import unit

from ...template.hair_cards import CARD_ISLANDS, CARD_UV, TONES, WISPS
from ...template.lofts import Binding
from ...template.part_mesh import PartMesh
from .picture import HairPicture
from .styles import CardStyle, Tress

_MOST_TURN = 0.9  # radians by which the photo may turn a card off its tress's strands
_UNSEEN_TRUST = 0.1  # the coherence at which the photo's flow counts as much as the tress's own
_OVERHANG_METRES = 0.007  # of a usual card, past a tress's end
_WISP_METRES = 0.024  # the longest card of a hairline
_WISP_LAYERS = 2.0
_STRAY_SHARE, _STRAY_LIFT = 0.03, 2.2  # the share of flyaway cards, and their lift over the usual
_ROLL = 0.2  # radians by which a usual card leans sideways
_WAVE_RADIANS, _WAVE_METRES = 0.4, 0.1  # the swing of unseen strands in curly hair; its period
_LOWER_METRES = -0.06  # from the eyes: cards below have colours of their own


@dataclass(frozen=True, eq=False)
class Cards:
    """N cards, each of K rows from its root to its tip."""

    points: Array  # (N, K, 2, 3) places
    islands: Array  # (N,) into `CARD_ISLANDS`
    sides: Array  # (N,) as their tresses'


def lay_cards(
    tresses: list[Tress], weights: Array, style: CardStyle, picture: HairPicture
) -> Cards:
    """Cover tresses whose vertices have (V, 55) weights. The same hair gets the same cards."""
    rng, first, laid = np.random.default_rng(0), 0, []
    for tress in tresses:
        rows, columns, _ = tress.points.shape
        own = weights[first : first + rows * columns].reshape(rows, columns, -1)
        first += rows * columns
        laid.append(_cards_on(tress, _chart(tress, own[tress.outside], picture), style, rng))
    return Cards(*(np.concatenate(each) for each in zip(*laid, strict=True)))


def with_cards(part: PartMesh, cards: Cards, centre: Array, binding: Binding) -> PartMesh:
    """Add cards to a part. Their binding has the part's sources."""
    count, rows = cards.points.shape[:2]
    quads, size = grid_faces(rows, 2), 2 * rows
    grid = np.stack(np.meshgrid((0, 1), np.linspace(1, 0, rows)), -1).reshape(-1, 2)
    used, islands = np.unique(cards.islands, return_inverse=True)
    faces = len(part.vertices) + size * np.arange(count)[:, None, None] + quads
    uv_faces = len(part.uv) + size * islands[:, None, None] + quads
    return replace(
        part,
        vertices=np.vstack([part.vertices, cards.points.reshape(-1, 3) + centre]),
        faces=np.vstack([part.faces, *faces], dtype=np.int32),
        weights=np.vstack([part.weights, binding.weights]),
        shares=sparse.vstack([part.shares, binding.shares], "csr"),
        uv=np.vstack([part.uv, np.tile(grid * CARD_UV, (len(used), 1))]),
        uv_faces=np.vstack([part.uv_faces, *uv_faces], dtype=np.int32),
        islands=np.append(part.islands, len(part.island_names) + islands.repeat(len(quads))),
        island_names=(*part.island_names, *(CARD_ISLANDS[each] for each in used)),
        lining=np.append(part.lining, np.ones(count * len(quads), bool)),
        cards=count * len(quads),
    )


@dataclass(frozen=True, eq=False)
class _Chart:
    """The outside of a tress, to be read at (N, 2) fractional rows and columns."""

    points: Array  # (R, C, 3); a closed tress repeats its first column
    frames: Array  # (R, C, 9) the steps to the next row and column, and the normal
    turns: Array  # (R, C, 1) radians from the strands toward the next column, to the photo's flow
    tones: Array  # (R, C, 1) as in `HairPicture`; zero where it is unseen
    is_closed: bool

    def read(self, table: Array, at: Array) -> Array:
        """Interpolate an (R, C, D) table bilinearly, and extrapolate it past the last row."""
        rows, columns = np.subtract(table.shape[:2], 1)
        down = at[:, 0].clip(0)
        across = at[:, 1] % columns if self.is_closed else at[:, 1].clip(0, columns)
        row, column = down.astype(int).clip(max=rows - 1), across.astype(int).clip(max=columns - 1)
        down, across = (down - row)[:, None], (across - column)[:, None]
        upper, lower = (
            (1 - across) * table[r, column] + across * table[r, column + 1] for r in (row, row + 1)
        )
        return (1 - down) * upper + down * lower

    def step(self, at: Array, metres: Array, turns: Array) -> Array:
        """Go (N,) metres along the flow, turned by (N,) further radians."""
        inside = np.minimum(at, (len(self.points) - 1, np.inf))
        lengths = np.linalg.norm(self.read(self.frames, inside).reshape(-1, 3, 3)[:, :2], axis=2)
        turns = turns + self.read(self.turns, inside)[:, 0]
        heading = np.column_stack([np.cos(turns), np.sin(turns)])
        # Columns crowd where strands meet, and a card must not circle that place.
        return at + metres[:, None] * heading / lengths.clip((0.001, 0.004))


def _chart(tress: Tress, weights: Array, picture: HairPicture) -> _Chart:
    points = tress.points[tress.outside]
    is_closed = tress.is_closed and points.shape[1] == tress.points.shape[1]
    if is_closed:
        points, weights = (np.hstack([each, each[:, :1]]) for each in (points, weights))
    down, across = np.gradient(points, axis=(0, 1))
    normals = np.cross(down, across)
    outward = points - points.mean((0, 1)) if is_closed else points * (1, 0, 1)
    normals = unit(normals * np.sign(np.vdot(normals, outward)))
    frames = np.dstack([down, across, normals])
    turns, tones = _seen_flow(points, frames, weights.reshape(-1, weights.shape[2]), picture)
    return _Chart(points, frames, turns[..., None], tones[..., None], is_closed)


def _seen_flow(
    points: Array, frames: Array, weights: Array, picture: HairPicture
) -> tuple[Array, Array]:
    """A chart's (R, C) turns and tones. Unseen strands wave as much as the seen ones curl."""
    down, across, normals = np.split(frames, 3, 2)
    cells, axes = picture.cells(points.reshape(-1, 3), weights), picture.axes(weights)
    under = picture.under(cells)
    sideways = unit(np.cross(normals, down))
    sideways *= np.sign((sideways * across).sum(2, keepdims=True))
    bases = np.stack([unit(down), sideways, normals], -1).reshape(-1, 3, 3)
    along, beside, outward = np.moveaxis(axes @ bases, -1, 0)
    is_seen = (cells[:, 2] < picture.occluders[under]) * (-outward[:, 2]).clip(0)
    x, y = picture.flow[under].T
    angles, trust = np.arctan2(y, x) / 2, is_seen * np.hypot(x, y)
    athwart = np.column_stack([-np.sin(angles), np.cos(angles)])
    turns = np.arctan2(-(along[:, :2] * athwart).sum(1), (beside[:, :2] * athwart).sum(1))
    x, y, tones = (
        gaussian_filter(each.reshape(points.shape[:2]), 0.8)
        for each in (
            trust * np.cos(2 * turns),
            trust * np.sin(2 * turns),
            is_seen * picture.tones[under],
        )
    )
    phases = 2 * np.pi * points[..., 1] / _WAVE_METRES + 2 * np.sin(30 * points[..., 0])
    waves = _WAVE_RADIANS * (picture.curliness or 0) * np.sin(phases)
    waves *= smoothstep(0.08, -0.02, points[..., 1])
    x, y = x + _UNSEEN_TRUST * np.cos(2 * waves), y + _UNSEEN_TRUST * np.sin(2 * waves)
    return (np.arctan2(y, x) / 2).clip(-_MOST_TURN, _MOST_TURN), tones


def _cards_on(
    tress: Tress, chart: _Chart, style: CardStyle, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Give the fields of `Cards`: those that cover a tress, and then the wisps at its end."""
    rows, columns = tress.points[tress.outside].shape[:2]
    down, across = (np.linalg.norm(chart.frames[:, :columns, k : k + 3], axis=2) for k in (0, 3))
    down[0] += style.length / 2  # the roots get as many as if the tress went on above them
    areas = down * across * tress.cover * style.layers
    covering = _scattered(areas / (style.length * style.width), rng)
    wisps = _scattered((across[-1] * tress.ends * _WISP_LAYERS / style.width)[None], rng)
    wisps[:, 0] = rows - 1.5
    middles = np.vstack([covering, wisps])
    middles[:, 0] = middles[:, 0].clip(0, rows - 1)
    count, is_wisp = len(middles), np.arange(len(middles)) >= len(covering)

    # Each is traced both ways from its middle, as far as the roots and a little past the ends.
    steps = np.linalg.norm(np.diff(chart.points, axis=0, prepend=chart.points[:1]), axis=2)
    before = steps.cumsum(0)
    before, after = chart.read(np.dstack([before, before[-1] - before]), middles).T
    lengths = style.length * rng.uniform(0.7, 1.3, count)
    is_hairline = is_wisp & (tress.name in ("scalp", "ring"))
    lengths[is_hairline] = lengths[is_hairline].clip(max=_WISP_METRES)
    overhangs = np.minimum(_OVERHANG_METRES, style.length / 4) * rng.uniform(0.4, 1.5, count)
    overhangs *= tress.overhang
    ahead = np.minimum(lengths / 2, after + overhangs)
    behind = np.minimum(lengths - ahead, before)
    turns = rng.normal(0, style.scatter, count) * (after / lengths).clip(0.1, 1)
    path = [middles]
    for _ in range(style.segments // 2):
        path[0] = chart.step(path[0], -behind / (style.segments // 2), turns)
    path[0] = np.maximum(path[0], (0, -np.inf))
    for _ in range(style.segments):
        path.append(chart.step(path[-1], (ahead + behind) / style.segments, turns))
    at = np.stack(path, 1).reshape(-1, 2)
    spines = chart.read(chart.points, at).reshape(count, len(path), 3)
    at[:, 0] = at[:, 0].clip(max=rows - 1)
    normals = unit(chart.read(chart.frames[..., 6:], at)).reshape(spines.shape)

    is_stray = ~is_wisp & (rng.random(count) < _STRAY_SHARE)
    lifts = style.lift * np.where(is_stray, _STRAY_LIFT, rng.uniform(0.3, 1.5, count))
    lifts *= np.where(is_hairline, 0.1, 1) * (after / 0.03).clip(0.3, 1)
    rises = np.linspace(0, 1, len(path)) ** 0.6
    spines += (0.0004 + lifts[:, None] * rises)[..., None] * normals
    sideways = unit(np.cross(normals, np.gradient(spines, axis=1)) + 1e-9)
    rolls = (rng.normal(0, _ROLL, count) * lifts / 0.004).clip(-0.35, 0.35)[:, None] * rises
    sideways = unit(sideways + rolls[..., None] * normals)
    half = (style.width / 2 * rng.uniform(0.8, 1.2, count))[:, None, None] * sideways

    tones = 1.5 * chart.read(chart.tones, middles)[:, 0] + rng.normal(0, 0.8, count)
    is_lower = spines[:, len(path) // 2, 1] < _LOWER_METRES
    islands = np.digitize(tones, (-0.45, 0.45)) + len(TONES) * is_lower
    islands[is_stray | is_hairline] = CARD_ISLANDS.index(WISPS)
    return np.stack([spines - half, spines + half], 2), islands, np.full(count, tress.side)


def _scattered(expected: Array, rng: np.random.Generator) -> Array:
    """(N, 2) rows and columns, spread evenly, given (R, C) numbers expected round each point."""
    by_column = expected.sum(0).cumsum()
    drawn = np.arange(0.5, by_column[-1])
    columns = np.searchsorted(by_column, drawn)
    by_row = expected.cumsum(0)[:, columns]
    # The golden ratio's multiples leave none of the clumps that chance would.
    rows = (by_row < by_row[-1] * (drawn * 0.618034 % 1)).sum(0)
    return np.column_stack([rows, columns]) + rng.uniform(-0.5, 0.5, (len(drawn), 2))
