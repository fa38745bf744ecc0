"""The tuned solver: Levenberg-Marquardt on reweighted squares, with analytic Jacobians."""

import numpy as np

from bodycast_core.arrays import Array

from .jacobian import Jacobian
from .problem import Evaluation, Problem
from .unknowns import POSE

FIRST_DAMPING = 1.0  # against squared radians, metres and standard deviations of shape
_RETRIES = 6


def normal_equations(
    problem: Problem, jacobian: Jacobian, evaluation: Evaluation
) -> tuple[Array, Array]:
    """Half the energy's Gauss-Newton Hessian, and half its exact gradient."""
    pairs = zip(problem.terms, evaluation.residuals, strict=True)
    weights = np.concatenate([term.penalty.reweighted(residuals) for term, residuals in pairs])
    counted = weights > 0
    rows = jacobian.at(evaluation)[counted]
    rows *= weights[counted, None]
    return rows.T @ rows, (np.concatenate(evaluation.residuals) * weights)[counted] @ rows


def minimize(
    problem: Problem, unknowns: Array, columns: Array, steps: int, tolerance: float
) -> Array:
    """Move the unknowns in `columns`, until a step gains less than `tolerance` of the energy."""
    jacobian = Jacobian(problem, columns)
    current, damping = problem.evaluate(unknowns), FIRST_DAMPING
    trust = np.diag(np.where(columns < POSE.stop, 1.0, 0.01))
    for _ in range(steps):
        hessian, gradient = normal_equations(problem, jacobian, current)
        for _ in range(_RETRIES):
            moved = current.placement.unknowns.copy()
            moved[columns] -= np.linalg.solve(hessian + damping * trust, gradient)
            trial = problem.evaluate(moved)
            if trial.energy < current.energy:
                break
            damping *= 10
        else:
            break
        gain, current, damping = current.energy - trial.energy, trial, damping / 3
        if gain < tolerance * current.energy:
            break
    return current.placement.unknowns
