"""A form on one person: the tightest surface that cloth could take, and room for looser cloth."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...geometry.raster import vertex_normals
from ..template.forms import ANKLE, ARM, BUST, CROTCH, FLOOR, KNEE, SHOULDER, WAIST, Form, reach_of
from .hanging import fall

_TIGHT_TAPER, _LOOSE_TAPER = 0.4, 0.02  # metres by which cloth narrows in a metre's fall
_SKIRT_TAPER, _LEG_TAPER = 0.06, 0.055
_BREAK_METRES = 0.022  # long trousers go so far past the ankle
_SWEEP_METRES = 0.008  # from the bare soles up to the lowest hem
_HIP_METRES = 0.18  # from the axis
_PEAK_METRES, _MOUND_METRES = 0.001, 0.06
_SLEEVE_RADII = (0.052, 0.042)  # of loose cloth, at a limb's start and its end
_LEG_RADII = (0.09, 0.062)


@dataclass(frozen=True, eq=False)
class DressForm:
    """A garment's vertices are these, moved along the directions. All is in the bind pose."""

    form: Form
    vertices: Array  # (N, 3)
    directions: Array  # (N, 3)
    hollows: Array  # (N,) metres from there to cloth that falls straight
    trunk: Array  # (N,) from 0 to 1: it hangs round the trunk's upright axis
    axis: Array  # (3,) a point of that axis
    along: Array  # (N,) metres along a sleeve or a trouser leg
    up: Array  # (N, 3) the way to the garment's top
    forward: Array  # (N,) metres in front of the side seams
    bones: Array  # (N, 3) the place on the arm's or the leg's bones that it goes round

    @property
    def resting(self) -> Array:
        """(N,) from 0 to 1: cloth lies there on the shoulders."""
        upward = self.directions[:, 1].clip(0)
        return upward * smoothstep(BUST, SHOULDER + 0.04, self.form.places[:, 1])

    def moved(self, offsets: Array) -> Array:
        return self.vertices + offsets[:, None] * self.directions

    def heights(self, vertices: Array) -> Array:
        """The (N,) offsets of vertices."""
        return np.einsum("ij,ij->i", vertices - self.vertices, self.directions)

    def lifted(self, vertices: Array, floor: Array) -> Array:
        """Raise (N, 3) vertices smoothly over (N,) least offsets."""
        sunk = floor - self.heights(vertices)
        return vertices + np.maximum(self.form.envelope(sunk), sunk)[:, None] * self.directions

    def round_legs(self, points: Array, gap: float) -> Array:
        """(N,) the offsets at which the hanging vertices go round trousers' (M, 3) points."""

        def polar(places: Array) -> tuple[Array, Array]:
            spokes = (places - self.axis) * (1, 0, 1)
            return _HIP_METRES * unit(spokes) + places * (0, 1, 0), np.linalg.norm(spokes, axis=1)

        tube, offsets = np.flatnonzero(self.form.hanging), np.zeros(len(self.vertices))
        (bearings, radii), (theirs, reaches) = polar(self.vertices[tube]), polar(points)
        is_level = theirs[:, 1] < bearings[:, 1].max()
        nearest = cKDTree(bearings).query(theirs[is_level], 6)[1]
        np.maximum.at(offsets, tube[nearest], reaches[is_level, None] + gap - radii[nearest])
        return offsets

    def hung(self, vertices: Array) -> Array:
        """Let (N, 3) vertices bridge their hollows, and keep a hem from curling in."""
        if not self.trunk.any():
            return vertices
        moves = fall(vertices, self.axis, -vertices[:, 1], self.trunk > 0.9, self._taper)
        return vertices + self.trunk[:, None] * moves

    def _taper(self, levels: Array) -> Array:
        return _taper(-levels - self.axis[1])


def dress_gown(form: Form, body: PosedBody, places: Array) -> DressForm:
    """Put the gown on a body whose vertices have the (V, 3) places."""
    skin, (_, y, _) = form.shares @ body.bind_vertices, form.places.T
    reach, axis = reach_of(form.places), _axis(body, places)
    # The tube starts as wide as this person's waist is.
    waist, plan = ~form.hanging & (y < WAIST), np.column_stack([form.places[:, ::2], y**0])
    start = plan @ np.linalg.lstsq(plan[waist], skin[waist], rcond=None)[0]
    start[:, 1] = _heights(y, body)
    start = np.where(form.hanging[:, None], start, skin)
    trunk = smoothstep(BUST + 0.09, BUST, y) * smoothstep(-0.01, -0.06, reach)
    trunk = np.maximum(trunk, smoothstep(0.3, 0.24, y))
    solid = (places[:, 1] < BUST + 0.09) & (places[:, 1] > ANKLE) & (reach_of(places) < -0.035)
    points = np.vstack([start, body.bind_vertices[solid]])
    is_body = np.arange(len(points)) >= len(start)

    def fallen(taper: float) -> Array:
        def slopes(levels: Array) -> Array:
            return np.minimum(_taper(-levels - axis[1]), taper)

        return trunk[:, None] * fall(points, axis, -points[:, 1], is_body, slopes)[: len(start)]

    bones = _bones(body, skin, reach, ("shoulder", "elbow", "wrist"), (0, 0.26, ARM))
    radii = np.interp(reach, (0, ARM), _SLEEVE_RADII)
    sleeves = smoothstep(0.05, 0.2, reach) * (radii - _distances(skin, bones[0])).clip(0)
    return _dressed(
        form, start, fallen(_TIGHT_TAPER), fallen(_LOOSE_TAPER), sleeves, trunk, axis, reach, bones
    )


def dress_legs(form: Form, body: PosedBody, places: Array) -> DressForm:
    """Put the trouser legs on a body whose vertices have the (V, 3) places."""
    skin, y, axis = form.shares @ body.bind_vertices, form.places[:, 1], _axis(body, places)
    off_instep = smoothstep(
        0.06, -0.01, form.places[:, 2] - form.places[y < ANKLE + 0.05, 2].mean()
    )
    skin[:, 1] -= _BREAK_METRES * smoothstep(ANKLE + 0.25, ANKLE, y) * off_instep
    trunk = smoothstep(CROTCH - 0.01, CROTCH + 0.08, y)
    moves = trunk[:, None] * fall(skin, axis, -skin[:, 1], y > CROTCH - 0.03, _TIGHT_TAPER)
    bones = _bones(body, skin, -y, ("hip", "knee", "ankle"), (0, -KNEE, -ANKLE))
    radii = np.interp(y, (ANKLE, KNEE, CROTCH), (_LEG_RADII[1], 0.072, _LEG_RADII[0]))
    slack = (radii - _distances(skin, bones[0])).clip(0)
    for side in (form.places[:, 0] > 0, form.places[:, 0] <= 0):
        leg = side & (y < 0)
        falling = fall(skin[leg], bones[0][leg], -y[leg], y[leg] < CROTCH + 0.06, _LEG_TAPER)
        slack[leg] = np.maximum(slack[leg], np.linalg.norm(falling, axis=1))
    slack *= smoothstep(CROTCH, CROTCH - 0.1, y)
    return _dressed(form, skin, moves, moves, slack, trunk, axis, -y, bones)


def _dressed(
    form: Form,
    skin: Array,
    tight: Array,
    loose: Array,
    slack: Array,
    trunk: Array,
    axis: Array,
    along: Array,
    bones: tuple[Array, Array],
) -> DressForm:
    """Fair the skin after its (N, 3) tight moves, and lift it clear of the body."""
    vertices = form.faired(skin + tight)
    directions = unit(form.spread(vertex_normals(vertices, form.faces)))
    radial = unit((vertices - axis) * (1, 0, 1))
    directions = unit(directions + (trunk**2)[:, None] * (radial - directions))
    sunk = np.einsum("ij,ij->i", skin - vertices, directions) * ~form.hanging
    vertices = form.faired(vertices + form.envelope(sunk)[:, None] * directions)
    sunk = np.einsum("ij,ij->i", skin - vertices, directions) * ~form.hanging
    vertices += _tented(vertices, sunk)[:, None] * directions
    hollows = form.spread(np.einsum("ij,ij->i", loose - tight, directions) + slack).clip(0)
    limb = form.limb[:, None]
    up = unit(limb * bones[1] + (1 - limb) * (0, 1, 0))
    # Side seams run over the shoulders, which lie behind the trunk's middle.
    seams = np.interp(form.places[:, 1], (BUST - 0.1, BUST + 0.1), (axis[2], bones[0][:, 2].min()))
    across = unit((0, 0, 1) - up * up[:, 2:])
    forward = np.where(
        form.limb > 0.5, ((vertices - bones[0]) * across).sum(1), vertices[:, 2] - seams
    )
    return DressForm(
        form, vertices, directions, hollows, trunk, axis, along, up, forward, bones[0]
    )


def _tented(vertices: Array, heights: Array) -> Array:
    """(N,) broad, low mounds over the small peaks that stand through faired cloth."""
    peaks = heights > _PEAK_METRES
    mounds = np.exp(-0.5 * cdist(vertices, vertices[peaks], "sqeuclidean") / _MOUND_METRES**2)
    return (mounds * (heights[peaks] - _PEAK_METRES).clip(max=0.008)).max(1, initial=0)


def _taper(heights: Array) -> Array:
    """How fast the tightest cloth narrows at heights above the hips."""
    return np.interp(heights, (-0.02, 0.08), (_SKIRT_TAPER, _TIGHT_TAPER))


def _axis(body: PosedBody, places: Array) -> Array:
    """The middle of the trunk, level with the hip joints."""
    depths = body.bind_vertices[np.abs(places[:, 1] - 0.05) < 0.1, 2]
    hips = body.bind_joints[[JOINT[f"{side}_hip"] for side in SIDES]].mean(0)
    return np.array([hips[0], hips[1], (depths.min() + depths.max()) / 2])


def _heights(levels: Array, body: PosedBody) -> Array:
    """The bind pose's heights of places' levels near the hips and below them.

    The lowest is just off the floor, whatever heels have raised the ankles.
    """
    knee, hip = body.bind_joints[[JOINT["left_knee"], JOINT["left_hip"]], 1]
    floor = body.bind_vertices[:, 1].min() + _SWEEP_METRES
    return np.interp(
        levels, (FLOOR - 1, FLOOR, KNEE, -KNEE), (floor - 1, floor, knee, 2 * hip - knee)
    )


def _bones(
    body: PosedBody, points: Array, along: Array, names: tuple[str, ...], at: tuple[float, ...]
) -> tuple[Array, Array]:
    """Each point's (N, 3) place on its side's limb, and the (N, 3) direction up that limb."""

    def on_limb(metres: Array) -> Array:
        chains = (body.bind_joints[[JOINT[f"{side}_{name}"] for name in names]] for side in SIDES)
        left, right = ([np.interp(metres, at, axis) for axis in chain.T] for chain in chains)
        return np.where(points[:, 0] > body.bind_joints[0, 0], left, right).T

    middle = along.clip(at[0], at[-1])
    return on_limb(along), unit(on_limb(middle - 0.08) - on_limb(middle + 0.08))


def _distances(points: Array, others: Array) -> Array:
    return np.linalg.norm(points - others, axis=1)
