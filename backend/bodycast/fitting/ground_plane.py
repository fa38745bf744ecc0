"""The multi-person ground plane: one tilt of the camera, and one floor for those who stand."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.geometry.rotations import rotvecs_to_matrices

from ..perception.keypoints import indices
from ..runtime.threads import one_blas_thread
from .config import Config
from .fitter import Evidence, Fit, Fitter
from .stance import is_standing
from .start import turned
from .terms import Anchors, Penalty, SpaceTerm
from .unknowns import HEADING, POSE, camera_rotation

_TILT_SPREADS = np.array([0.02, 0.06])  # of one fit's roll and pitch
_HEIGHT_SPREAD, _SOLE_METRES = 0.05, 0.02  # a person's size is unknown by this share
_ANKLES = indices("left_ankle", "right_ankle")


@one_blas_thread()
def fit_on_ground_plane(
    model: BodyModel, evidences: Sequence[Evidence], fits: Sequence[Fit], config: Config
) -> list[Fit]:
    """Refit people on one floor. Someone far off the others', as on a stair, stays there."""
    fitters = [Fitter.of(model, each, config) for each in evidences]
    soles = [_sole(fitter, fit.unknowns) for fitter, fit in zip(fitters, fits, strict=True)]
    tilts = np.array([fit.unknowns[:HEADING] for fit in fits])
    sizes = np.array([each.keypoints.extent for each in evidences])
    places = np.array([sole[1] for sole in soles if sole]).reshape(-1, 3)
    tilt, height = _tilt_and_height(np.average(tilts, 0, sizes**2), places)

    stage = config.stages["shape"]
    stage = replace(stage, free=tuple(group for group in stage.free if group != "tilt"))
    together = []
    for fitter, fit, sole in zip(fitters, fits, soles, strict=True):
        unknowns = _under_tilt(fit.unknowns, tilt)
        fitter = fitter.resumed(fit.unknowns)
        if sole and len(places) > 1:
            penalty = Penalty(
                np.array([config.weights.floor]), "geman-mcclure", 0.1 + 0.1 * abs(height)
            )
            point, up = Anchors.at(np.array([sole[0]])), _up(tilt)[None]
            floor = SpaceTerm(point, up, np.array([-height]), True, penalty)
            fitter = replace(fitter, extra_terms=(floor,))
        *_, unknowns = unknowns, *fitter.rounds(stage, unknowns)
        together.append(fitter.finish(unknowns))
    return together


def _sole(fitter: Fitter, unknowns: Array) -> tuple[int, Array] | None:
    """The lowest point and its place in the camera frame, if the person is seen to stand."""
    placement, keypoints = fitter.place(unknowns), fitter.evidence.keypoints
    points = placement.points_camera
    if keypoints.confidence[_ANKLES].max() < SEEN_CONFIDENCE or not is_standing(points, keypoints):
        return None
    surface = placement.points_body[JOINT_COUNT:][: len(fitter.plain_model.template)]
    lowest = JOINT_COUNT + int(surface[:, 1].argmin())
    return lowest, points[lowest]


def _tilt_and_height(mean_tilt: Array, soles_camera: Array) -> tuple[Array, float]:
    """The camera's roll and pitch, and its height over the floor of (N, 3) soles."""
    if len(soles_camera) < 2:
        return mean_tilt, 0.0
    first_height = float(np.median(-soles_camera @ _up(mean_tilt)))
    spread = _HEIGHT_SPREAD * abs(first_height) + _SOLE_METRES

    def errors(values: Array) -> Array:
        off_floor = (soles_camera @ _up(values[:2]) + values[2]) / spread
        return np.append(off_floor, (values[:2] - mean_tilt) / _TILT_SPREADS)

    *tilt, height = least_squares(errors, [*mean_tilt, first_height], loss="cauchy").x
    return np.array(tilt), float(height)


def _up(tilt: Array) -> Array:
    return camera_rotation(np.append(tilt, 0))[:, 1]


def _under_tilt(unknowns: Array, tilt: Array) -> Array:
    """The same body in the camera's frame, under another tilt."""
    trunk = camera_rotation(unknowns) @ rotvecs_to_matrices(unknowns[POSE][:3])
    return turned(np.append(tilt, unknowns[HEADING:]), trunk)
