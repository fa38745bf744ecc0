"""The face's blend shapes in each frame, from MediaPipe's face mesh."""

import numpy as np
from scipy.optimize import nnls

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import best_rotation

from ..fitting.anatomy import anatomy_of
from ..perception.keypoints import FACE, FACE_NAMES, indices
from .kinematics import Rig
from .observations import Samples
from .smoothing import smoothed

_NAMES = (*FACE_NAMES, "left_eye", "right_eye")  # with a face, the eyes' keypoints are the irises
_RIGID = [0, 1, 15, 16, 27, 28, 29, 30, 36, 39, 42, 45]  # temples, nose and the eyes' corners
_INNER_LIPS, _JAW_LINE = [62, 66], slice(17)
_LEAST_SECONDS = 0.5  # of a face in view, to tell what it looks like at rest
_RESTING_SHARE = 0.3  # of the frames: those in which the lips are nearest
_ERROR_METRES = np.array([0.001, 0.001, 0.004])  # across the face, up it and out of it
_SHAPE_SPREAD = 0.35
_SMOOTHING_SECONDS = 0.025  # a blink lasts 0.1


def expressions_of(samples: Samples, rig: Rig) -> Array:
    """Give the (T, E) weights of the model's expressions, or (T, 0) if no face shows.

    They are what differs from the person's own face at rest, so its features make no grimace.
    """
    model, seen = rig.plain, samples.confidence[:, FACE.start] > 0
    if seen.sum() * np.median(np.diff(samples.times)) < _LEAST_SECONDS:
        return np.zeros((len(samples), 0))
    points = anatomy_of(model).at(*_NAMES).points[:, 0]
    faces = [
        _aligned(each, rig.bind_points[points])
        for each in samples.points[seen][:, indices(*_NAMES)]
    ]
    gaps = np.linalg.norm(np.diff(np.array(faces)[:, _INNER_LIPS], axis=1), axis=(1, 2))
    at_rest = np.median(np.array(faces)[gaps <= np.quantile(gaps, _RESTING_SHARE)], 0)

    weights = np.tile(1 / _ERROR_METRES, (len(points), 1))
    weights[_JAW_LINE] *= 0.3  # it slides over the face as the head turns
    bases = np.concatenate([model.joint_expression_basis, model.expression_basis], 1)
    basis = (bases[:, points] * weights).reshape(len(bases), -1).T
    least, most = model.expression_range
    spread = _SHAPE_SPREAD if least == 0 else 1.0
    orthogonal, triangle = np.linalg.qr(np.vstack([basis, np.eye(len(bases)) / spread]))
    targets = ((faces - at_rest) * weights).reshape(len(faces), -1) @ orthogonal[: len(basis)]
    found = np.zeros((len(samples), len(bases)))
    found[seen] = [least + nnls(triangle, each - least * triangle.sum(1))[0] for each in targets]
    return smoothed(found.clip(max=most), seen, samples.times, _SMOOTHING_SECONDS)


def _aligned(face: Array, target: Array) -> Array:
    """Move, turn and scale (N, 3) landmarks onto the model's, by those that no expression moves."""
    face, centre = face - face[_RIGID].mean(0), target[_RIGID].mean(0)
    face = face @ best_rotation(face[_RIGID], target[_RIGID] - centre).T
    return centre + face * np.linalg.norm(target[_RIGID] - centre) / np.linalg.norm(face[_RIGID])
