"""The face's blend shapes in each frame, from MediaPipe's face mesh."""

import numpy as np
from scipy.optimize import nnls

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.geometry.rotations import best_rotation

from ..fitting.anatomy import anatomy_of
from ..perception.keypoints import FACE, FACE_NAMES, indices
from .kinematics import Rig
from .observations import Samples
from .smoothing import smoothed

_NAMES = (*FACE_NAMES, "left_eye", "right_eye")  # with a face, the eyes' keypoints are the irises
# Temples, nose and the eyes' inner corners. A blink drags the outer ones down.
_RIGID = [0, 1, 15, 16, 27, 28, 29, 30, 39, 42]
_EYE_CORNERS, _INNER_LIPS, _JAW_LINE = [36, 45], [62, 66], slice(17)
_MOUTH_CORNERS = [48, 54]
_LIDS = {"eyeBlinkLeft": ([43, 47], [44, 46]), "eyeBlinkRight": ([37, 41], [38, 40])}
_SHUT, _OPEN = 0.45, 0.85  # of an eye's usual opening: MediaPipe's lids never quite meet
_LEAST_PIXELS = 40  # between the eyes' outer corners
_LEAST_FACING = 0.7  # the cosine of the face's turn from the camera
_LEAST_SECONDS = 0.5  # of a face in view, to tell what it looks like at rest
_RESTING_SHARE = 0.3  # of the frames: those in which the mouth is nearest to shut and unsmiling
_ERROR_METRES, _ERROR_PIXELS = 0.001, 0.6
_SHAPE_SPREAD, _SPARSITY = (
    0.5,
    15.0,
)  # the prior on shapes that start at 0: Gaussian, and Laplacian
_REWEIGHTINGS, _IN_USE = 3, 0.2  # of the Laplacian, which a shape of this weight halves
_READ_SHARE = 0.8  # of a move of the jaw or the lips, that MediaPipe reads on rendered faces
_TURN_SPREAD = 0.1  # radians that a head must vary by, before its turn explains any landmark
_SMOOTHING_SECONDS, _BLINK_SMOOTHING_SECONDS = 0.025, 0.01  # an eye may be shut in one frame only


def expressions_of(samples: Samples, rig: Rig) -> Array:
    """Give the (T, E) weights of the model's expressions, or (T, 0) if no face is large enough.

    They are what differs from the person's own face at rest, so its features make no grimace.
    """
    points = anatomy_of(rig.plain).at(*_NAMES).points[:, 0]
    target, faces = rig.bind_points[points], samples.points[:, indices(*_NAMES)].astype(float)
    sizes, turns = _span(faces, _EYE_CORNERS), np.zeros((len(faces), 3))
    seen = (samples.confidence[:, FACE.start] > 0) & (sizes >= _LEAST_PIXELS)
    for row in np.flatnonzero(seen):
        faces[row], turns[row] = _aligned(faces[row], target)
    seen &= turns[:, 2] > _LEAST_FACING
    if seen.sum() * np.median(np.diff(samples.times)) < _LEAST_SECONDS:
        return np.zeros((len(samples), 0))
    pixel = _span(target, _EYE_CORNERS) / np.median(sizes[seen])
    error = np.hypot(_ERROR_METRES, _ERROR_PIXELS * pixel)
    found = np.zeros((len(samples), len(rig.plain.expression_basis)))
    frontal, rest = _frontal_and_rest(faces[seen], turns[seen, :2])
    found[seen] = _fitted(frontal - rest, rig.plain, points, error)
    found = smoothed(found, seen, samples.times, _SMOOTHING_SECONDS)
    if _LIDS.keys() <= set(names := rig.plain.expression_names):
        found[:, [names.index(name) for name in _LIDS]] = _blinks(frontal, seen, samples.times)
    return found


def _blinks(faces: Array, seen: Array, times: Array) -> Array:
    """Give (T, 2) how far each eye is shut, by its opening in the seen frames' (N, K, 3) faces.

    An avatar's blink shuts its own eye at 1, so the lid's travel in metres says little.
    """
    openings = np.column_stack(
        [sum(_span(faces[..., :2], pair) for pair in lids) for lids in _LIDS.values()]
    )
    closures = np.zeros((len(times), 2))
    closures[seen] = 1 - openings / np.median(openings, 0)
    closures = smoothed(closures, seen, times, _BLINK_SMOOTHING_SECONDS)
    return np.interp(1 - closures, (_SHUT, _OPEN), (1, 0))


def _span(faces: Array, pair: list[int]) -> Array:
    return np.linalg.norm(faces[..., pair[0], :] - faces[..., pair[1], :], axis=-1)


def _aligned(face: Array, target: Array) -> tuple[Array, Array]:
    """Fit (K, 3) landmarks onto the model's by the rigid ones. Also gives the view's direction."""
    face, centre = face - face[_RIGID].mean(0), target[_RIGID].mean(0)
    rotation = best_rotation(face[_RIGID], target[_RIGID] - centre)
    scale = np.linalg.norm(target[_RIGID] - centre) / np.linalg.norm(face[_RIGID])
    return centre + scale * face @ rotation.T, -rotation[:, 2]


def _frontal_and_rest(faces: Array, turns: Array) -> tuple[Array, Array]:
    """Take out of (N, K, 3) landmarks what (N, 2) turns seem to change. Also gives their rest."""
    widths = _span(faces, _MOUTH_CORNERS)
    unrest = _span(faces, _INNER_LIPS) + np.abs(widths - np.quantile(widths, _RESTING_SHARE))
    resting = unrest <= np.quantile(unrest, _RESTING_SHARE)
    turns = turns - turns[resting].mean(0)
    ridge = turns[resting].T @ turns[resting] + resting.sum() * _TURN_SPREAD**2 * np.eye(2)
    slopes = np.tensordot(np.linalg.solve(ridge, turns[resting].T), faces[resting], 1)
    faces = faces - np.tensordot(turns, slopes, 1)
    return faces, np.median(faces[resting], 0)


def _fitted(moves: Array, model: BodyModel, points: Array, error: float) -> Array:
    """Find the few shapes that explain (N, K, 3) moves, by non-negative least squares."""
    weights = np.tile(np.array([1, 1, 0.25]) / error, (len(points), 1))  # depth is a guess
    weights[_JAW_LINE] *= 0.3  # it slides over the face as the head turns
    bases = np.concatenate([model.joint_expression_basis, model.expression_basis], 1)
    bases = bases[:, points]
    # The gaze's shapes move the lids too, and would take a blink for a look down.
    bases[np.char.startswith(model.expression_names, "eyeLook"), : len(FACE_NAMES)] = 0
    basis = (bases * weights).reshape(len(bases), -1).T
    least, most = model.expression_range
    spread, sparsity = (_SHAPE_SPREAD, _SPARSITY) if least == 0 else (1.0, 0.0)
    orthogonal, triangle = np.linalg.qr(np.vstack([basis, np.eye(len(bases)) / spread]))
    targets = (moves * weights).reshape(len(moves), -1) @ orthogonal[: len(basis)]
    targets -= least * triangle.sum(1)
    pulls, found = sparsity * np.linalg.inv(triangle), np.zeros_like(targets)
    for _ in range(_REWEIGHTINGS):  # a shape in use costs less, so that its likes take no share
        pulled = targets - (_IN_USE / (_IN_USE + found)) @ pulls
        found = np.array([nnls(triangle, each)[0] for each in pulled])
    return ((least + found) / _READ_SHARE).clip(least, most)
