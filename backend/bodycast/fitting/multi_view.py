"""Several photos of one person: a pose and a camera for each, and one shape for all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.measurements import measure

from ..perception.keypoints import FACE
from ..runtime.progress import SILENT, Reporter
from ..runtime.threads import one_blas_thread
from . import levenberg_marquardt, start
from .config import Config, Stage, Weights
from .fitter import Evidence, Fit, Fitter
from .levenberg_marquardt import Linearizer, Objective
from .unknowns import POSITION

_ROUNDS = 5
_JOINT_FACTORS = {"field_inner": 1.4}  # each outline's errors would carve some more off the body
_FACE_WEIGHT = 400.0  # a close-up's landmarks are good to 2.5 mm


@one_blas_thread()
def fit_shared_shape(
    model: BodyModel,
    evidences: Sequence[Evidence],
    fits: Sequence[Fit],
    config: Config,
    progress: Reporter = SILENT,
) -> list[Fit]:
    """Refit several photos' fits, with all the poses and one shape in one system."""
    fitters = [Fitter.of(model, evidence, config) for evidence in evidences]
    shape = np.median([fit.params.shape for fit in fits], 0)
    unknowns = np.array([_with_shape(*pair, shape) for pair in zip(fitters, fits, strict=True)])
    fitters = [
        fitter.resumed(own).without_outliers(own)
        for fitter, own in zip(fitters, unknowns, strict=True)
    ]
    stage = config.stages["shape"]
    weights = config.weights.times(stage.anneal).times(_JOINT_FACTORS)
    # What is known of people in general counts once, however many photos there are. So does the
    # network's guess at the build, which errs alike in all of them.
    weights = weights.times(dict.fromkeys(("shape", "build"), len(fitters) ** -0.5))
    for turn in range(_ROUNDS):
        progress("Joining", turn / (_ROUNDS + 1))
        unknowns = _joint_round(fitters, unknowns, stage, weights)
    return [
        fitter.finish(_reposed(fitter, own, "details"))
        for fitter, own in zip(fitters, unknowns, strict=True)
    ]


@one_blas_thread()
def fit_pose(model: BodyModel, evidence: Evidence, own: Fit, like: Fit, config: Config) -> Fit:
    """Refit a photo's pose, with the shape and the size of another fit."""
    fitter = Fitter.of(model, replace(evidence, sizes={}), config)
    unknowns = _with_shape(fitter, own, like.params.shape)
    fitter = fitter.resumed(unknowns)
    for stage in ("silhouette", "details"):
        unknowns = _reposed(fitter, unknowns, stage)
    return _as_large_as(like, fitter.finish(unknowns))


@one_blas_thread()
def fit_face(model: BodyModel, evidence: Evidence, like: Fit, config: Config) -> Fit:
    """Fit a close-up's camera and expression, on a standing body shaped as another fit's."""
    fitter = Fitter.of(model, evidence, config)
    unknowns = start.likeliest_body(fitter.model, fitter.layout)
    unknowns[fitter.layout.shape] = like.params.shape
    located = fitter.keypoints_body(unknowns)
    unknowns = start.placed(unknowns, located, evidence.keypoints, evidence.intrinsics)
    unused = dict.fromkeys(("sketch_depth", "face_sketch", "collision", "pitch", "roll"), 0.0)
    weights = replace(config.weights, face_keypoints=_FACE_WEIGHT, **unused)
    camera = ("tilt", "heading", "position")
    for groups in (camera, (*camera, "jaw", "expression")):
        face_camera = fitter.keypoints_camera(unknowns)[FACE]
        fitter = fitter.at_depth(face_camera[:, 2].mean())
        free = fitter.layout.columns(groups)
        problem = fitter.problem(unknowns, free, weights, wide=True)
        unknowns = levenberg_marquardt.minimize(problem, unknowns, free, 12, config.tolerance)
    return _as_large_as(like, fitter.finish(unknowns))


def _reposed(fitter: Fitter, unknowns: Array, stage_name: str) -> Array:
    """Run a stage with the shape held."""
    stage = fitter.config.stages[stage_name]
    stage = replace(stage, free=tuple(group for group in stage.free if group != "shape"))
    return [unknowns, *fitter.rounds(stage, unknowns)][-1]


def _as_large_as(like: Fit, fit: Fit) -> Fit:
    """The fit on the other's model, which may have been scaled."""
    scale = float(np.ptp(like.model.joint_template) / np.ptp(fit.model.joint_template))
    camera_from_world = fit.camera_from_world.copy()
    camera_from_world[:3, 3] *= scale
    return replace(
        fit,
        model=like.model,
        params=replace(fit.params, translation=scale * fit.params.translation),
        camera_from_world=camera_from_world,
        keypoints_camera=scale * fit.keypoints_camera,
    )


def _with_shape(fitter: Fitter, fit: Fit, shape: Array) -> Array:
    """The fit's unknowns with another shape, as far off as makes it look as tall."""
    unknowns = fit.unknowns.copy()
    unknowns[fitter.layout.shape] = shape
    new, old = (measure(fitter.plain_model, each).height for each in (shape, fit.params.shape))
    unknowns[POSITION] *= new / old
    return unknowns


def _joint_round(fitters: list[Fitter], unknowns: Array, stage: Stage, weights: Weights) -> Array:
    """(N, size) unknowns after a round. The free values are each photo's own, then the shape."""
    layout, count = fitters[0].layout, len(fitters)
    free = layout.columns(stage.free)
    is_own = ~np.isin(free, layout.columns(("shape",)))
    places = np.empty((count, len(free)), int)
    places[:, is_own] = np.arange(count * is_own.sum()).reshape(count, -1)
    places[:, ~is_own] = count * is_own.sum() + np.arange((~is_own).sum())
    values, columns = np.empty(places.max() + 1), np.empty(places.max() + 1, int)
    values[places], columns[places] = unknowns[:, free], free

    parts = [
        levenberg_marquardt.objective_of(fitter.problem(own, free, weights), own, free)
        for fitter, own in zip(fitters, unknowns, strict=True)
    ]
    tolerance = fitters[0].config.tolerance
    values = levenberg_marquardt.descend(
        _summed(parts, places), values, columns, stage.steps, tolerance
    )
    moved = unknowns.copy()
    moved[:, free] = values[places]
    return moved


def _summed(parts: list[Objective], places: Array) -> Objective:
    """The sum of N objectives, each of the values at its row of (N, K) places."""

    def at(values: Array) -> tuple[float, Linearizer]:
        found = [part(values[own]) for part, own in zip(parts, places, strict=True)]

        def linearize() -> tuple[Array, Array]:
            hessian, gradient = np.zeros((len(values), len(values))), np.zeros(len(values))
            for (_, equations), own in zip(found, places, strict=True):
                own_hessian, own_gradient = equations()
                hessian[np.ix_(own, own)] += own_hessian
                gradient[own] += own_gradient
            return hessian, gradient

        return sum(energy for energy, _ in found), linearize

    return at
