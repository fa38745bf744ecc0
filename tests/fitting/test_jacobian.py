from itertools import product

import numpy as np
import pytest
import torch

from bodycast.fitting.config import load_config
from bodycast.fitting.fitter import Fitter
from bodycast.fitting.jacobian import Jacobian
from bodycast.fitting.lbfgs import to_torch
from bodycast.fitting.levenberg_marquardt import normal_equations
from bodycast.fitting.problem import Placement, Problem
from bodycast.fitting.terms import KERNELS, Anchors, ImageTerm, Penalty, PriorTerm, SpaceTerm
from bodycast.fitting.unknowns import GROUPS, POSITION, UnknownsLayout
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.smplx_file import load_smplx
from made_evidence import standing_unknowns, truth_of
from smplx_stand_in import write_stand_in


@pytest.fixture(scope="module", params=["open", "smplx"])
def model(request, tmp_path_factory):
    if request.param == "open":
        return open_body()
    return load_smplx(write_stand_in(tmp_path_factory.mktemp("m") / "model.npz"), "neutral")


@pytest.mark.parametrize("groups", [GROUPS, ("shape", "position"), ("tilt", "head", "jaw")])
def test_analytic_derivatives_equal_autograds(model, groups):
    config, random = load_config(), np.random.default_rng(0)
    fitter = Fitter.of(
        model, truth_of(model, standing_unknowns(model), height=1.7).evidence, config
    )
    start = fitter.start()
    fitter = fitter.resumed(start)
    unknowns = start + random.normal(0, 0.08, fitter.layout.size)
    columns = fitter.layout.columns(groups)
    problem = fitter.problem(unknowns, columns, config.weights)
    assert fitter.standing
    jacobian, evaluation = Jacobian(problem, columns), problem.evaluate(unknowns)

    variable = torch.tensor(unknowns, requires_grad=True)
    reference = to_torch(problem).evaluate(variable, torch)
    residuals = torch.cat(reference.residuals)
    matrix = jacobian.at(evaluation, np.ones(len(residuals)))
    for mix in random.normal(size=(4, len(residuals))):
        (expected,) = torch.autograd.grad(
            residuals @ torch.tensor(mix), variable, retain_graph=True
        )
        np.testing.assert_allclose(mix @ matrix, expected[columns], atol=1e-4)
    (expected,) = torch.autograd.grad(reference.energy, variable)
    gradient = 2 * normal_equations(problem, jacobian, evaluation)[1]
    np.testing.assert_allclose(gradient, expected[columns], atol=1e-4 * np.abs(gradient).max())


def test_a_problem_has_the_energy_of_its_terms_one_by_one():
    model, random = open_body(), np.random.default_rng(0)
    layout, terms = UnknownsLayout.of(model), []
    unknowns = random.normal(0, 0.1, layout.size)
    unknowns[POSITION] = 0, 0, 3
    for kernel, side, in_camera in product(KERNELS, (-1, 0, 1), (False, True)):
        rows, width = random.integers(1, 5, 2)
        points, shares = random.integers(0, 9000, (rows, width)), np.full((rows, width), 1 / width)
        anchors, targets = Anchors(points, shares), random.normal(size=rows)
        penalty = Penalty(random.uniform(0, 2, rows), kernel, random.uniform(0.1, 2), side)
        lens = intrinsics_from_focal_mm(random.uniform(20, 80), 3, 4)
        columns = random.choice(layout.size, width, replace=False)
        terms += [
            ImageTerm(anchors, random.normal(size=(rows, 2)), targets, lens, penalty),
            SpaceTerm(anchors, random.normal(size=(rows, 3)), targets, in_camera, penalty),
            PriorTerm(columns, random.normal(size=(rows, width)), targets, penalty),
        ]
    placement, problem = Placement.of(model, layout, unknowns), Problem.of(model, layout, terms)
    expected = sum(t.penalty.energy(t.residuals(placement.input_of(t))) for t in terms)
    assert len(problem.terms) == 4 * len(KERNELS)
    assert problem.evaluate(unknowns).energy == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("side", [-1, 0, 1])
def test_reweighted_squares_have_the_penaltys_gradient(kernel, side):
    residuals = np.random.default_rng(0).normal(0, 0.1, 20)
    penalty = Penalty(np.linspace(1, 3, 20), kernel, 0.05, side)
    variable = torch.tensor(residuals, requires_grad=True)
    to_torch(penalty).energy(variable, torch).backward()
    np.testing.assert_allclose(2 * penalty.reweighted(residuals) ** 2 * residuals, variable.grad)
