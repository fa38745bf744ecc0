"""A small change to the evidence makes a small change to the fit's terms."""

import numpy as np

from bodycast.fitting.dense_terms import USUAL_SPREADS, PooledCells
from bodycast.fitting.priors import pose_prior
from bodycast.fitting.terms import Penalty
from bodycast.perception.dense import Cells


def test_the_pose_prior_has_no_jump_between_its_components():
    prior = pose_prior()
    for first, second in np.random.default_rng(0).permutation(len(prior.means)).reshape(-1, 2)[:4]:
        start, end = prior.means[first], prior.means[second]
        terms = [prior.term(pose, 1, 0.06) for pose in np.linspace(start, end, 200)]
        centres = np.array([np.linalg.solve(each.matrix, each.targets) for each in terms])
        steps = np.linalg.norm(np.diff(centres, axis=0), axis=1)
        assert steps.max() < 0.25 * np.linalg.norm(end - start)


def test_rounding_does_not_choose_the_side_of_a_point_on_the_outline():
    residuals = np.array([-1e-6, -1e-16, 0, 1e-16, 1e-6])
    for side, expected in ((1, [0, 0, 0, 0, 1]), (-1, [1, 0, 0, 0, 0]), (0, [1] * 5)):
        assert Penalty(np.ones(5), side=side).reweighted(residuals).tolist() == expected


def test_pooled_cells_stay_on_their_surface_with_less_noise():
    rng, count = np.random.default_rng(0), 2000
    points = rng.uniform(0, 0.4, (count, 3)) * (1, 1, 0) + 0.05
    cells = Cells(
        pixels=500 * points[:, :2] + rng.normal(0, 5, (count, 2)),
        bones=(points[:, 1] > 0.22).astype(int),
        certainty=rng.uniform(0.5, 1, count),
        coordinates=points,
        axes=np.zeros((count, 2, 3)),
        relief=points[:, 0],
        spreads=USUAL_SPREADS * rng.uniform(0.5, 2, (count, 1)),
        normals=np.zeros((count, 3)),
    )
    pooled = PooledCells.of(cells)
    assert len(pooled.pixels) == 5 * 6
    assert np.std(pooled.pixels - 500 * pooled.coordinates[:, :2]) < 1.5
    np.testing.assert_allclose(pooled.relief, pooled.coordinates[:, 0])
