"""One identity, and a pose and an expression for each portrait, by Gauss-Newton steps.

The terms are MediaPipe's face mesh, the outline, and Gaussian priors. The mesh's points err
together, so each portrait also has a weight for each of its usual errors.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from bodycast_core.arrays import Array
from bodycast_core.body.model import blend
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import cross_matrices, rotvecs_to_matrices
from bodycast_core.records.parsing import UNLABELLED, Label

from ...geometry.distance_transforms import metres_from
from ...perception.face_mesh import LOWER_LIP, SKIN_POINTS, UPPER_LIP
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from .face_outline import Matches, outline_matches
from .face_space import face_mesh_model, face_space, mean_head, smile_corrections, view_weights

# Standard deviations of the expressions that are fitted, by the first pattern that matches.
_EXPRESSION_SPREADS = {
    r"mouthSmile": 0.6,
    r"jawOpen|mouthUpperUp|mouthLowerDown": 0.3,
    r"eyeBlink": 0.15,
    r"mouthStretch|mouthDimple|mouthPucker|mouthFunnel|cheekSquint|eyeSquint": 0.12,
    r"mouthFrown|mouthPress|mouthLeft|mouthRight|brow|eyeWide|mouthRollUpper": 0.05,
}
# Correlations: a smile lifts the cheeks, narrows the eyes and thins the upper lip.
_WITH_SMILE = {"cheekSquint": 0.8, "eyeSquint": 0.6, "mouthRollUpper": 0.5}
# Weights cannot be negative, so a face at rest gets a little of each. Taking that out would frown.
_SLIGHT, _SLIGHT_WEIGHT = r"mouthSmile|mouthDimple|mouthStretch|eyeBlink|brow", 0.14
_BOTH_SIDES = 0.92
_TURN_RADIANS, _SHIFT_METRES, _NECK_SHIFT_METRES = 0.2, 0.02, 0.008
_DISTANCE_SHARES = 0.02, 0.2  # the spread of a head's distance: on a body, and in a close-up
_MESH_METRES = np.array([0.0017, 0.0017, 0.005])  # by which real faces differ from the space's
_OUTLINE_METRES = 0.003
_HIDING_METRES, _HIDDEN_WEIGHT = 0.025, 0.15
_LIP_GAP_METRES = 0.0003
_MOST_SQUARES = 20  # of an identity's coefficients: nine in ten real faces have less
# A place on the head, an axis, and the spread of its span there in people of one sex and build.
_SPANS = (
    ((0, -0.115, -0.02), 0, 0.004),  # the neck's breadth
    ((0, -0.115, -0.02), 2, 0.004),  # and its depth
    ((0, -0.02, 0.03), 0, 0.006),  # across the cheekbones
    ((0, 0.04, -0.02), 0, 0.0055),  # the skull's breadth
    ((0, 0.04, -0.02), 2, 0.007),  # and its length
)
_STEPS, _MATCHED_AT = 6, (2, 4)
_TURN, _SHIFT, _NECK = np.s_[0:3], np.s_[3:6], 6


@dataclass(frozen=True, eq=False)
class Sitting:
    """A head in one portrait. Places are from its centre, along its own axes."""

    portrait: Portrait
    places: Array  # (H, 3) the fitted body's, with the neck bent as it is there
    rotation: Array  # (3, 3) from those to the camera's frame, as the body has it
    position: Array  # (3,) of the centre in that frame
    is_close_up: bool
    clearness: Array  # (468,) from 0 to 1: how far each point of the face mesh is trusted
    values: Array  # a turn, a shift, the neck's shift to the right, expressions, error weights

    @staticmethod
    def start(
        portrait: Portrait, places: Array, rotation: Array, position: Array, is_close_up: bool
    ) -> "Sitting":
        values = np.zeros(
            _NECK + 1 + len(_expressions().numbers) + len(face_mesh_model().error_modes)
        )
        return Sitting(
            portrait, places, rotation, position, is_close_up, _clearness(portrait), values
        )

    @property
    def camera_from_head(self) -> Array:
        return rotvecs_to_matrices(self.values[_TURN]) @ self.rotation

    @property
    def expression(self) -> Array:
        """(52,) weights of the open body's shapes."""
        weights = np.zeros(len(mean_head().expressions))
        weights[_expressions().numbers] = self.values[_expressions().columns]
        return weights

    @property
    def at_rest(self) -> Array:
        """(52,) the part of the expression that is too slight to tell from the face's own set."""
        return np.minimum(self.expression, _expressions().at_rest)

    @property
    def smile(self) -> Array:
        """(2,) how far the mouth's corners are drawn, and how far the teeth are bared."""
        weights = dict(zip(open_body().expression_names, self.expression, strict=True))
        corners, lip = (
            weights[f"{name}Left"] + weights[f"{name}Right"]
            for name in ("mouthSmile", "mouthUpperUp")
        )
        return np.array([corners / 2, lip / 2 + weights["jawOpen"]])

    def points(self, identity: Array) -> Array:
        """(H, 3) in the camera's frame. The neck's base stays where the body has it."""
        head = mean_head()
        places = self.places + blend(
            identity + self.smile @ smile_corrections(), face_space().identity
        )
        places = places + blend(self.expression, head.expressions)
        on_body = places @ self.rotation.T + (self.values[_NECK], 0, 0)
        on_body[:, 2] += self.values[_SHIFT][2]
        turned = places @ self.camera_from_head.T + self.values[_SHIFT]
        return self.position + on_body + _rigidity()[:, None] * (turned - on_body)

    def mesh_gaps(self, points: Array) -> Array:
        """(468, 3) metres from where the face mesh should be on a head, to where it was found.

        The usual errors that the fit has found are taken out.
        """
        assert self.portrait.landmarks is not None
        model, weights = face_mesh_model(), view_weights(self.camera_from_head)
        expected = self.in_picture(
            points[model.vertices] + np.tensordot(weights, model.offsets, 1)
        )
        gaps = (
            PIXEL_METRES * (self.portrait.landmarks[:SKIN_POINTS] - (SIDE / 2, SIDE / 2, 0))
            - expected
        )
        gaps -= np.tensordot(self.values[-len(model.error_modes) :], model.error_modes, 1)
        return gaps - (0, 0, gaps[:, 2].mean())

    def in_picture(self, points: Array) -> Array:
        """(N, 3) projected, in metres from the picture's middle; and their depths."""
        distance = self.portrait.camera.intrinsics[0, 0] * PIXEL_METRES
        return np.column_stack([distance * points[:, :2] / points[:, 2:], points[:, 2]])


class _Expressions(NamedTuple):
    numbers: Array  # (E,) of the open body's shapes
    columns: Array  # (E,) of a sitting's values
    precision: Array  # (E, E)
    at_rest: Array  # (52,) the most of each shape that a face at rest may have


def fit_identity(sittings: Sequence[Sitting], neutral: Array) -> tuple[Array, list[Sitting]]:
    """Fit the (K,) coefficients to add to the body's (H, 3) neutral head, and each sitting."""
    count, own = len(face_space().identity), len(sittings[0].values)
    identity, sittings = np.zeros(count), list(sittings)
    (lips, pull), stiffness = _lip_prior(neutral), 1.0
    own_priors = [_sitting_prior(each) for each in sittings]
    is_bounded = np.tile(np.isin(range(own), _expressions().columns), len(sittings))
    is_bounded = np.pad(is_bounded, (count, 0))
    matches: list[Matches | None] = [None] * len(sittings)
    for step in range(_STEPS):
        values = np.concatenate([identity, *(each.values for each in sittings)])
        # A mesh that has missed its face asks for a monster, so the prior stiffens far out.
        stiffness = max(1, stiffness * float(identity @ identity) / _MOST_SQUARES)
        hessian = block_diag(lips + _span_prior() + stiffness * np.eye(count), *own_priors)
        gradient = np.pad(pull, (0, len(values) - count)) - hessian @ values
        for number, sitting in enumerate(sittings):
            points, has_mesh = sitting.points(identity), sitting.portrait.landmarks is not None
            if step in _MATCHED_AT or not (has_mesh or step):
                matches[number] = outline_matches(sitting.portrait, points)
            terms = [_mesh_term(sitting, points, step > 0)] if has_mesh else []
            if (found := matches[number]) is not None:
                terms.append(_outline_term(sitting, points, found))
            columns = np.r_[:count, count + number * own : count + (number + 1) * own]
            for rows, gaps in terms:
                hessian[np.ix_(columns, columns)] += rows.T @ rows
                gradient[columns] += rows.T @ gaps
        values = _bounded_step(values, hessian, gradient, is_bounded)
        identity, parts = values[:count], values[count:].reshape(-1, own)
        sittings = [replace(each, values=part) for each, part in zip(sittings, parts, strict=True)]
    return identity, sittings


def _clearness(portrait: Portrait) -> Array:
    """(468,) low beside whatever may hide the face: MediaPipe takes its edge for the jaw."""
    if portrait.landmarks is None:
        return np.zeros(SKIN_POINTS)
    is_before = np.isin(portrait.classes, (Label.HAIR, Label.HAT, Label.BAG, UNLABELLED))
    columns, rows = portrait.landmarks[:SKIN_POINTS, :2].astype(int).clip(0, SIDE - 1).T
    clear = smoothstep(0, _HIDING_METRES, metres_from(is_before, PIXEL_METRES)[rows, columns])
    return _HIDDEN_WEIGHT + (1 - _HIDDEN_WEIGHT) * clear


def _bounded_step(values: Array, hessian: Array, gradient: Array, is_bounded: Array) -> Array:
    """Newton's step, with each bounded value that would leave 0 to 1 held at that end."""
    step, is_free = np.zeros(len(values)), np.ones(len(values), bool)
    while True:
        rest = gradient[is_free] - hessian[is_free][:, ~is_free] @ step[~is_free]
        step[is_free] = np.linalg.solve(hessian[is_free][:, is_free], rest)
        excess = is_bounded * is_free * (values + step - (values + step).clip(0, 1))
        if not excess.any():
            return np.where(is_bounded, (values + step).clip(0, 1), values + step)
        is_held = np.abs(excess) >= 0.3 * np.abs(excess).max()  # the worst first: they interact
        step[is_held] -= excess[is_held]
        is_free &= ~is_held


def _jacobian(sitting: Sitting, points: Array, vertices: Array) -> Array:
    """(N, 3, columns) of `in_picture` at some vertices, by the identity and the values."""
    count, own, rigid = (
        len(face_space().identity),
        points[vertices],
        _rigidity()[vertices, None, None],
    )
    turn, expressions = sitting.camera_from_head.astype(np.float32), _expressions()
    rows = np.zeros((len(own), 3, count + len(sitting.values)), np.float32)
    rows[..., :count] = turn @ face_space().identity.take(vertices, 1).transpose(1, 2, 0)
    mine = rows[..., count:]
    mine[..., _TURN] = -rigid * cross_matrices(own - sitting.position - sitting.values[_SHIFT])
    mine[..., _SHIFT] = rigid * np.eye(3)
    mine[:, 0, _NECK] = 1 - rigid[:, 0, 0]
    shapes = mean_head().expressions.take(vertices, 1)[expressions.numbers]
    mine[..., expressions.columns] = turn @ shapes.transpose(1, 2, 0)
    slopes = (own[:, :2] / own[:, 2:]).astype(np.float32)
    rows[:, :2] -= slopes[..., None] * rows[:, 2:]
    rows[:, :2] *= (
        sitting.portrait.camera.intrinsics[0, 0] * PIXEL_METRES / own[:, 2, None, None]
    ).astype(np.float32)
    return rows


def _mesh_term(sitting: Sitting, points: Array, is_robust: bool) -> tuple[Array, Array]:
    """Whitened rows and gaps of the face mesh."""
    model, modes = face_mesh_model(), len(face_mesh_model().error_modes)
    rows = _jacobian(sitting, points, model.vertices)
    rows[:, 2] -= rows[:, 2].mean(0)
    rows[..., -modes:] = model.error_modes.transpose(1, 2, 0)
    gaps = sitting.mesh_gaps(points)
    hats = view_weights(sitting.camera_from_head)[:-1]
    spreads = np.hypot(np.tensordot(hats, model.spreads, 1), _MESH_METRES)
    weights = sitting.clearness[:, None] / np.hypot(spreads, is_robust * gaps / 3)
    rows *= weights[..., None].astype(np.float32)
    return rows.reshape(gaps.size, -1), (weights * gaps).ravel()


def _outline_term(sitting: Sitting, points: Array, matches: Matches) -> tuple[Array, Array]:
    """Whitened rows and gaps of the silhouette: at the skin's end, and within the person."""
    vertices, normals, skin, most, weights = matches
    rows = np.einsum("nk,nkc->nc", normals, _jacobian(sitting, points, vertices)[:, :2])
    reaches = (sitting.in_picture(points[vertices])[:, :2] * normals).sum(1)
    gaps = np.where(reaches > most, most, skin) - reaches
    weights = np.sqrt(np.where(reaches > most, 1, weights)) / np.hypot(_OUTLINE_METRES, gaps / 2)
    return rows * weights[:, None], weights * gaps


def _lip_prior(neutral: Array) -> tuple[Array, Array]:
    """The precision, and that times the mean: at rest, a mouth is shut and level."""
    head, space, marks = mean_head(), face_space(), face_mesh_model().vertices
    moves = neutral - head.places
    # Each gap between the lips, and how far the mouth's corners lie below its middle.
    upper, lower = marks[UPPER_LIP[2:-2] + UPPER_LIP[5:6]], marks[LOWER_LIP[2:-2] + LOWER_LIP[:1]]
    rows = (space.identity[:, upper, 1] - space.identity[:, lower, 1]).T / _LIP_GAP_METRES
    gaps = (moves[lower, 1] - moves[upper, 1]) / _LIP_GAP_METRES
    return rows.T @ rows, rows.T @ gaps


@cache
def _span_prior() -> Array:
    """The precision that keeps the head's and the neck's size near the fitted body's.

    The face space spans everyone, so alone it would thicken a neck to widen a smile.
    """
    head, rows = mean_head(), []
    for place, axis, spread in _SPANS:
        ends = place + np.outer((1, -1), 0.08 * np.eye(3)[axis])
        off_line = np.linalg.norm((head.places - place) * (1 - np.eye(3)[axis]), axis=1)
        first, last = (4 * off_line + np.linalg.norm(head.places - ends[:, None], axis=2)).argmin(
            1
        )
        identity = face_space().identity[..., axis]
        rows.append((identity[:, first] - identity[:, last]) / spread)
    return np.transpose(rows) @ np.array(rows)


def _sitting_prior(sitting: Sitting) -> Array:
    distance = sitting.position[2] * _DISTANCE_SHARES[sitting.is_close_up]
    spreads = [*[_TURN_RADIANS] * 3, _SHIFT_METRES, _SHIFT_METRES, distance, _NECK_SHIFT_METRES]
    errors = np.eye(len(face_mesh_model().error_modes))
    return block_diag(np.diag(np.power(spreads, -2.0)), _expressions().precision, errors)


@cache
def _rigidity() -> Array:
    """(H,) from 1 on the skull and the jaw to 0 at the neck's base."""
    _, y, z = mean_head().places.T
    return smoothstep(-0.13, -0.06, y + 0.6 * z.clip(0))


@cache
def _expressions() -> _Expressions:
    found = {
        name: spreads[0]
        for name in open_body().expression_names
        if (spreads := [each for key, each in _EXPRESSION_SPREADS.items() if re.match(key, name)])
    }
    kinds = np.array([re.sub(r"(?<=\w{6})(Left|Right)$", "", name) for name in found])
    smiling = np.array([(_WITH_SMILE | {"mouthSmile": 1}).get(kind, 0) for kind in kinds])
    together = np.where(kinds[:, None] == kinds, 1, np.outer(smiling, smiling))
    correlations = _BOTH_SIDES * together + (1 - _BOTH_SIDES) * np.eye(len(kinds))
    spreads = list(found.values())
    numbers = np.flatnonzero(np.isin(open_body().expression_names, list(found)))
    columns = _NECK + 1 + np.arange(len(found))
    precision = np.linalg.inv(correlations * np.outer(spreads, spreads))
    is_slight = [bool(re.match(_SLIGHT, name)) for name in open_body().expression_names]
    return _Expressions(numbers, columns, precision, _SLIGHT_WEIGHT * np.array(is_slight))
