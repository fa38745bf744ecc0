"""A motion's pose correctives as a few morph targets, where SMPL-X itself has 486."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import blend, corrective_coefficients
from bodycast_core.geometry.rotations import rotvecs_to_matrices

MOST_TARGETS = 48
_TOLERANCE_METRES = 1e-4  # root mean square, over vertices and frames
_SAMPLED_VERTICES = 1500


def condense(corrective_basis: Array, pose_rotvecs: Array) -> tuple[Array, Array, Array]:
    """The (V, 3) mean offsets of (N, 55, 3) poses, and the principal components of the rest.

    Those are (K, V, 3) offsets, with (N, K) weights between -1 and 1.
    """
    count, vertex_count, _ = corrective_basis.shape
    no_change = corrective_basis[:0], np.zeros((len(pose_rotvecs), 0))
    if not count:
        return np.zeros((vertex_count, 3)), *no_change
    features = np.array([corrective_coefficients(rotvecs_to_matrices(p)) for p in pose_rotvecs])
    usual = blend(features.mean(0), corrective_basis)
    if len(features) == 1:
        return usual, *no_change
    features -= features.mean(0)
    sample = corrective_basis[:, :: -(-vertex_count // _SAMPLED_VERTICES)]
    flat = sample.reshape(count, -1).astype(float)
    strengths, axes = np.linalg.eigh(flat @ flat.T / sample.shape[1] / len(features))
    modes, sizes, _ = np.linalg.svd(features @ (axes * strengths.clip(0) ** 0.5), False)
    left_over = np.sqrt((sizes[::-1] ** 2).cumsum()[::-1])
    modes = modes[:, : min((left_over > _TOLERANCE_METRES).sum(), MOST_TARGETS)]
    peaks = np.abs(modes).max(0)
    mixes = ((modes * peaks).T @ features).astype(np.float32)
    return usual, np.tensordot(mixes, corrective_basis, 1), modes / peaks
