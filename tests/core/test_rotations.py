import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bodycast_core.geometry.rotations import (
    best_rotation,
    matrices_to_rotvecs,
    rotation_between,
    rotvecs_to_matrices,
    unit,
)

ROTVECS = st.lists(st.floats(-4, 4) | st.just(np.pi), min_size=3, max_size=3).map(np.array)


@given(ROTVECS)
def test_rotation_vectors_agree_with_scipy_and_round_trip(rotvec):
    matrix = rotvecs_to_matrices(rotvec)
    np.testing.assert_allclose(matrix, Rotation.from_rotvec(rotvec).as_matrix(), atol=1e-7)
    np.testing.assert_allclose(rotvecs_to_matrices(matrices_to_rotvecs(matrix)), matrix, atol=1e-7)


@given(ROTVECS)
def test_rotations_are_recovered_from_vectors(rotvec):
    matrix, vectors = rotvecs_to_matrices(rotvec), np.random.default_rng(0).normal(size=(5, 3))
    turned = vectors @ matrix.T
    np.testing.assert_allclose(best_rotation(vectors, turned), matrix, atol=1e-7)
    carried = np.einsum("nij,nj->ni", rotation_between(vectors, turned), unit(vectors))
    np.testing.assert_allclose(carried, unit(turned), atol=1e-6)
