"""Letting fitted cloth hang: straight from the hips, in flutes where it is full."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.colours import mix
from ..template.forms import ANKLE, ARM, BUST, CROTCH, reach_of
from .cuts import Cut, beyond_cowl
from .dress_form import DressForm
from .sewing import Garment

_HIP_METRES = 0.09  # of its fall, over which cloth rounds the hips
_SWELL_METRES = 0.035  # by at most so much
_LEAST_SLOPES = (-0.05, 0.1)  # of its fall, in front and at the sides: bound legs stand apart
_KEPT_SHARE = 0.2  # of the bulges that the photo's own moment gave it
_FLUTE_SHARE, _MOST_FLUTE_METRES = 0.32, 0.02  # of the room under the cloth
_FLUTES = ((9, 0.7, 0.4), (13, 0.45, 2.1), (5, 0.3, 4.0))  # waves all round, their shares, phases
_TURN_METRES = 0.02  # a scarf's thickness
_PADDING_METRES = 0.004
_MOST_ROOM = ((-0.5, -0.1, 0.05, 0.3), (0.4, 0.13, 0.075, 0.05))  # levels, and metres there
_SETTLED_SHARE = 0.7
_SLEEVE_METRES, _LEG_METRES = (
    (0.06, ARM),
    (0.04 - CROTCH, -ANKLE),
)  # where they leave the trunk, and end
_LEAST_TAPERS = (-0.02, -0.1)  # the change of radius in a metre: of a short one, and a long one
_LOOSE_METRES = (0.003, 0.012)  # of room, from a tight one to one that hangs
_CUFF_METRES = 0.09  # over which a long one may be gathered
_STIFF = 0.45  # outerwear's flutes, beside a skirt's


def draped(garment: Garment, floor: Array) -> Garment:
    """Hang a garment over (N,) least offsets."""
    dress, vertices, hem = garment.dress, garment.vertices, garment.cut.hem
    if garment.label == Label.TROUSERS:
        vertices = _tapered(dress, vertices, floor, _LEG_METRES, -hem)
        return replace(garment, vertices=_legs_apart(dress, dress.lifted(vertices, floor)))
    if garment.label == Label.SCARF:
        return replace(garment, vertices=_wound(dress, garment.cut, floor))
    if garment.kind != "cape":
        vertices = _on_shoulders(dress, _slackened(dress, vertices, floor), floor)
        vertices = _straightened(dress, vertices, hem) if hem < CROTCH else vertices
        vertices = _tapered(dress, vertices, floor, _SLEEVE_METRES, garment.cut.sleeve or 0)
    vertices = dress.lifted(vertices, floor)
    flutes = _flutes(dress, dress.heights(vertices) - floor)
    if garment.label == Label.OUTERWEAR:
        vertices, flutes = _padded(dress, vertices), _STIFF * flutes
    return replace(garment, vertices=vertices + flutes[:, None] * dress.directions)


def _slackened(dress: DressForm, vertices: Array, floor: Array) -> Array:
    """Let fall what an arm or the wind has lifted, as cloth has nothing else to hold it out."""
    form = dress.form
    most = np.interp(form.places[:, 1], *_MOST_ROOM)
    room = (dress.heights(vertices) - floor).clip(0)
    excess = room - room / (1 + (room / most) ** 4) ** 0.25
    return vertices - form.spread(excess)[:, None] * dress.directions


def _on_shoulders(dress: DressForm, vertices: Array, floor: Array) -> Array:
    """Lay cloth close on the neck and shoulders, where hair, a hood or a scarf swells the scan."""
    places = dress.form.places
    on_top = dress.resting * smoothstep(0.16, 0.02, reach_of(places))
    nearness = np.maximum(smoothstep(0.07, -0.02, beyond_cowl(places)), on_top)
    return mix(vertices, dress.moved(floor), _SETTLED_SHARE * nearness)


def _padded(dress: DressForm, vertices: Array) -> Array:
    """Smooth the chest, whose small forms do not show through a jacket."""
    x, y, z = dress.form.places.T
    chest = smoothstep(0.13, 0.05, np.hypot(np.abs(x) - 0.08, y - BUST)) * (z > 0.03)
    return mix(vertices, dress.form.spread(vertices) + _PADDING_METRES * dress.directions, chest)


def _straightened(dress: DressForm, vertices: Array, hem: float) -> Array:
    """Fit each column of hanging vertices with a curve round the hips and a straight fall."""
    form = dress.form
    spokes = ((vertices[form.hanging] - dress.axis) * (1, 0, 1)).reshape(-1, form.columns, 3)
    radii = np.linalg.norm(spokes, axis=2)
    levels = form.places[form.hanging, 1].reshape(radii.shape).mean(1)
    drops, worn = levels[0] - levels, levels > hem - 0.02
    rounds, gains = 1 - np.exp(-drops / _HIP_METRES), radii - radii[0]

    def multiples(curve: Array, rest: Array) -> Array:
        return curve[worn] @ rest[worn] / (curve[worn] @ curve[worn])

    least = np.interp(unit(spokes[-1])[:, 0] ** 2, (0, 1), _LEAST_SLOPES)
    slopes = np.linalg.lstsq(np.column_stack([drops, rounds])[worn], gains[worn], rcond=None)[0][0]
    swells = multiples(rounds, gains - np.outer(drops, slopes.clip(least))).clip(0, _SWELL_METRES)
    slopes = multiples(drops, gains - np.outer(rounds, swells)).clip(least)
    straight = gaussian_filter1d(
        np.outer(drops, slopes) + np.outer(rounds, swells), 1, mode="wrap"
    )
    moves = (1 - _KEPT_SHARE) * (straight - gains)[..., None] * unit(spokes)
    vertices = vertices.copy()
    vertices[form.hanging] += moves.reshape(-1, 3)
    return vertices


def _tapered(
    dress: DressForm, vertices: Array, floor: Array, limb: tuple[float, float], end: float
) -> Array:
    """Make loose sleeves or trouser legs straight cones, as they are cut, and as wide as before.

    A scan and an outline round off their ends, which would leave balloons.
    """
    (start, whole), along = limb, dress.along
    is_own = (dress.form.limb > 0.5) & (along > start) & (along < end)
    if end < start + _CUFF_METRES / 2:
        return vertices
    spokes, areas = vertices - dress.bones, dress.form.laplacians.areas[is_own]
    radii, (x, y, ahead) = np.linalg.norm(spokes, axis=1), unit(spokes).T
    # An oval section, which need not be centred on the bone, and its change down the limb.
    aside, down = x * np.sign(dress.form.places[:, 0]) + y, along - (start + end) / 2
    section = np.column_stack([x**0, aside, ahead, ahead**2 - 0.5])
    basis, weights = np.hstack([section, down[:, None] * section[:, :3]]), np.sqrt(areas)
    numbers = np.linalg.lstsq(weights[:, None] * basis[is_own], weights * radii[is_own], None)[0]
    length = float(smoothstep(0.6, 0.9, np.array((end - start) / (whole - start))))
    numbers[4] = max(numbers[4], np.interp(length, (0, 1), _LEAST_TAPERS))
    moves = dress.form.spread((basis @ numbers - radii) * (along > start) * (along < end + 0.05))
    room = np.average((dress.heights(vertices) - floor)[is_own], weights=areas)
    moves *= smoothstep(*_LOOSE_METRES, room) * dress.form.limb
    moves *= 1 - 0.7 * length * smoothstep(end - _CUFF_METRES, end, along)
    return vertices + moves[:, None] * unit(spokes)


def _flutes(dress: DressForm, room: Array) -> Array:
    """(N,) offsets of upright folds, which deepen down hanging cloth with the room under it."""
    form, offsets = dress.form, np.zeros(len(room))
    room = room[form.hanging].reshape(-1, form.columns)
    room = gaussian_filter1d(gaussian_filter1d(room, 3, mode="wrap"), 2, 0, mode="nearest")
    turns = np.linspace(0, 2 * np.pi, form.columns, endpoint=False)
    waves = sum(share * np.sin(count * turns + phase) for count, share, phase in _FLUTES)
    depths = (_FLUTE_SHARE * room).clip(0, _MOST_FLUTE_METRES)
    offsets[form.hanging] = (waves * depths * smoothstep(0, 6, np.indices(room.shape)[0])).ravel()
    return offsets


def _wound(dress: DressForm, cut: Cut, floor: Array) -> Array:
    """A scarf's vertices: thick turns round the neck, and ends that hang in upright folds."""
    places, cowl = dress.form.places, beyond_cowl(dress.form.places)
    turns = _TURN_METRES * (1 + 0.25 * np.sin(150 * cowl + 14 * places[:, 0]))
    ends = 0.4 * _TURN_METRES * (1 + 0.5 * np.cos(110 * places[:, 0]))
    thickness = ends + (turns - ends) * smoothstep(0.005, -0.02, cowl)
    thickness *= smoothstep(0.02, -0.025, cut.beyond(places))
    lying = dress.heights(dress.lifted(dress.hung(dress.lifted(dress.vertices, floor)), floor))
    closing = smoothstep(-0.035, 0.01, cut.edges(places)["neck"])  # on the neck, over any collar
    return dress.moved((lying + thickness) * (1 - closing) + _TURN_METRES / 4 * closing)


def _legs_apart(dress: DressForm, vertices: Array) -> Array:
    """Keep each trouser leg on its own side."""
    side, x = np.sign(dress.form.places[:, 0]), vertices[:, 0] - dress.axis[0]
    lacking = (0.004 * dress.form.limb - side * x).clip(0)
    return vertices + np.outer(side * lacking, (1, 0, 0))
