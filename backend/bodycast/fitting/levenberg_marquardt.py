"""The tuned solver: Levenberg-Marquardt on reweighted squares, with analytic Jacobians."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bodycast_core.arrays import Array

from .jacobian import Jacobian
from .problem import Evaluation, Problem
from .unknowns import POSE

FIRST_DAMPING = 1.0  # against squared radians, metres and standard deviations of shape
_RETRIES = 6

Linearizer = Callable[[], tuple[Array, Array]]
Objective = Callable[[Array], tuple[float, Linearizer]]
"""From the free values to the energy there, and a way to get its `normal_equations`."""


def normal_equations(
    problem: Problem, jacobian: Jacobian, evaluation: Evaluation
) -> tuple[Array, Array]:
    """Half the energy's Gauss-Newton Hessian, and half its exact gradient."""
    pairs = zip(problem.terms, evaluation.residuals, strict=True)
    weights = np.concatenate([term.penalty.reweighted(residuals) for term, residuals in pairs])
    rows = jacobian.at(evaluation, weights)
    return rows.T @ rows, (np.concatenate(evaluation.residuals) * weights)[weights > 0] @ rows


def minimize(
    problem: Problem, unknowns: Array, columns: Array, steps: int, tolerance: float
) -> Array:
    """Move the unknowns in `columns`, until a step gains less than `tolerance` of the energy."""
    objective, moved = objective_of(problem, unknowns, columns), unknowns.copy()
    moved[columns] = descend(objective, unknowns[columns], columns, steps, tolerance)
    return moved


def objective_of(problem: Problem, unknowns: Array, columns: Array) -> Objective:
    jacobian = Jacobian(problem, columns)

    def at(values: Array) -> tuple[float, Linearizer]:
        moved = unknowns.copy()
        moved[columns] = values
        evaluation = problem.evaluate(moved)
        return float(evaluation.energy), partial(normal_equations, problem, jacobian, evaluation)

    return at


def descend(
    objective: Objective, values: Array, columns: Array, steps: int, tolerance: float
) -> Array:
    """Minimize an objective by Levenberg-Marquardt. `columns` say which unknown each value is."""
    (energy, linearize), damping = objective(values), FIRST_DAMPING
    trust = np.diag(np.where(columns < POSE.stop, 1.0, 0.01))
    for _ in range(steps):
        hessian, gradient = linearize()
        for _ in range(_RETRIES):
            moved = values - np.linalg.solve(hessian + damping * trust, gradient)
            trial, linearize = objective(moved)
            if trial < energy:
                break
            damping *= 10
        else:
            break
        gain, energy, values, damping = energy - trial, trial, moved, damping / 3
        if gain < tolerance * energy:
            break
    return values
