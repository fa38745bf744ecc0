"""How far a garment stands off its form: a few robust numbers, and then the scan's detail."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep, tent_weights

from ..registration.offsets import PosedScan, Shell, find_offsets, measure_offsets
from ..template.forms import CROTCH, KNEE
from .cuts import Cut
from .dress_form import DressForm

_LEVELS = np.array([-0.86, -0.6, -0.38, -0.2, -0.05, 0.13, 0.32, 0.5])  # of the trunk's knots
_SPREADS = np.array([0.14, 0.11, 0.08, 0.05, 0.025, 0.025, 0.02, 0.008])  # among garments
_LIMB_KNOTS, _LIMB_SPREAD = np.linspace(0, 0.8, 6), 0.014
_ALIKE_METRES = 0.45  # knots that are nearer have much the same ease
_ALIKE_ALL_ROUND = 0.93  # the correlation of the sides with the front and back
_LOOSENESS = (0.6, 0.35)  # its mean and spread: the share of the hollows that cloth bridges
_FLARE = 0.13  # metres of ease that a skirt usually gains in a metre's fall
_THIGH_METRES, _STRIDE = 0.012, 0.03  # and the least that it has, and gains
_OUTLIER_METRES, _UNEVEN_METRES = 0.015, 0.06
_PATCH_AREA, _SCAN_METRES = 0.008, 0.012  # a scan errs about so much, alike over such a patch
_DETAIL_METRES = (0.012, 0.025)  # at most, on the body and where cloth hangs free


def fit_ease(
    dress: DressForm, cut: Cut, floor: Array, usual: float, scans: Sequence[PosedScan]
) -> Array:
    """The (N, 3) vertices of a garment with a cut, over (N,) least offsets."""
    form, basis = dress.form, _basis(dress)
    mean = np.full(basis.shape[1], usual)
    mean[-2:] = _LOOSENESS[0]
    mean[: 2 * len(_LEVELS)] += _FLARE * np.tile(-_LEVELS.clip(max=0), 2)
    # Rays start close to the body, as they look much farther outward than inward.
    ways, weights = measure_offsets(_shell(dress, dress.vertices, cut, floor), scans, floor)
    targets = _evened(floor + ways, weights > 0.1, form.mirror)
    weights = weights * form.laplacians.areas / _PATCH_AREA / _SCAN_METRES**2
    numbers = _flaring(_regress(basis, targets, weights, mean, _covariance()), cut.hem)
    vertices = dress.hung(dress.moved(np.maximum(basis @ numbers, floor)))
    detail = find_offsets(_shell(dress, vertices, cut, floor - dress.heights(vertices)), scans, 1)
    return dress.lifted(form.faired(vertices + detail[:, None] * dress.directions), floor)


def _evened(targets: Array, is_seen: Array, mirror: Array) -> Array:
    """Give both sides their mean, or less: a limb is misplaced, or one side has blown out."""
    other = np.where(is_seen[mirror], targets[mirror], targets)
    return np.minimum((targets + other) / 2, np.minimum(targets, other) + _UNEVEN_METRES)


def stride_room(dress: DressForm, hem: float) -> Array:
    """(N,) the least ease of hanging cloth, which legs that close or cross would else pinch."""
    fallen = ((CROTCH - dress.form.places[:, 1]) / max(CROTCH - hem, 0.1)).clip(0, 1.2)
    sideways = dress.directions[:, 0] ** 2 * max(KNEE - hem, 0)
    room = _THIGH_METRES * smoothstep(0, CROTCH - 0.1, dress.form.places[:, 1])
    return dress.form.hanging * (room + fallen * _STRIDE * (max(CROTCH - hem, 0) + sideways))


def _flaring(numbers: Array, hem: float) -> Array:
    """Make the ease below the hips at least a cone's, as a scan rounds off a skirt's end."""
    knots, below = numbers[: 2 * len(_LEVELS)].reshape(2, -1).copy(), _LEVELS < 0
    for row in knots:
        row[below] = np.maximum.accumulate(row[below][::-1])[::-1]
        if hem < _LEVELS[below][-2]:
            ends = hem, _LEVELS[below][-1]
            cone = np.polynomial.Polynomial.fit(ends, np.interp(ends, _LEVELS, row), 1)
            row[below] = np.maximum(row[below], cone(_LEVELS[below]))
    return np.append(knots, numbers[knots.size :])


def _regress(
    basis: Array, targets: Array, weights: Array, mean: Array, covariance: Array
) -> Array:
    """Iteratively reweighted least squares, with a Gaussian prior and a Cauchy loss."""
    seen, precision = weights > 0, np.linalg.inv(covariance)
    basis, targets, weights, numbers = basis[seen], targets[seen], weights[seen], mean
    for scale in np.array([8, 4, 2, 1, 1]) * _OUTLIER_METRES:
        weighted = basis.T * (weights / (1 + ((targets - basis @ numbers) / scale) ** 2))
        numbers = np.linalg.solve(
            weighted @ basis + precision, weighted @ targets + precision @ mean
        )
    return np.append(numbers[:-2], numbers[-2:].clip(0.15, 1))


def _basis(dress: DressForm) -> Array:
    """(N, K): the ease of the sides, of the front and back, and of limbs; and two loosenesses."""
    limb = dress.form.limb[:, None]
    trunk = (1 - limb) * tent_weights(dress.form.places[:, 1], _LEVELS)
    sideways = dress.directions[:, :1] ** 2
    hollows = dress.hollows[:, None] * np.hstack([1 - limb, limb])
    limbs = limb * tent_weights(dress.along, _LIMB_KNOTS)
    basis = np.hstack([trunk * sideways, trunk * (1 - sideways), limbs, hollows])
    return basis * (1 - 0.6 * dress.resting[:, None])


def _covariance() -> Array:
    def among(knots: Array, spreads: Array) -> Array:
        alike = np.exp(-0.5 * (np.subtract.outer(knots, knots) / _ALIKE_METRES) ** 2)
        return np.outer(spreads, spreads) * (alike + 0.003 * np.eye(len(knots)))

    round_about = np.array([[1, _ALIKE_ALL_ROUND], [_ALIKE_ALL_ROUND, 1]])
    return block_diag(
        np.kron(round_about, among(_LEVELS, _SPREADS)),
        among(_LIMB_KNOTS, np.full(len(_LIMB_KNOTS), _LIMB_SPREAD)),
        _LOOSENESS[1] ** 2 * np.eye(2),
    )


def _shell(dress: DressForm, vertices: Array, cut: Cut, floor: Array) -> Shell:
    form = dress.form
    inside = cut.beyond(form.places) < 0.03
    by_hem = form.hanging * smoothstep(cut.hem + 0.09, cut.hem + 0.03, form.places[:, 1])
    most = np.interp(form.places[:, 1], (-0.5, -0.1), _DETAIL_METRES[::-1])
    most = np.where(form.hanging, most, _DETAIL_METRES[0])
    return Shell(
        vertices=vertices,
        faces=form.faces[inside[form.faces].all(1)],
        weights=form.weights,
        directions=dress.directions,
        laplacians=form.laplacians,
        limits=np.stack([np.maximum(-most, floor.clip(max=0)), most]),
        mirror=form.mirror,
        asymmetry_limit=most,
        data_weights=(cut.beyond(form.places) < 0) * (1 - by_hem),
        free=inside,
        held=np.zeros(len(inside)),
        coupling=0.15,
    )
