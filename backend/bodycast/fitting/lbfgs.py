"""The paper's solver: L-BFGS with a strong Wolfe line search, differentiated by autograd."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import torch

from bodycast_core.arrays import Array

from .problem import Problem


def to_torch(value: Any) -> Any:
    """The same records, with tensors for arrays."""
    if isinstance(value, np.ndarray):
        return torch.tensor(value, dtype=torch.float64 if value.dtype.kind == "f" else torch.long)
    if isinstance(value, list):
        return [to_torch(each) for each in value]
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: to_torch(getattr(value, f.name)) for f in fields(value)})
    return value


def minimize(
    problem: Problem, unknowns: Array, columns: Array, steps: int, tolerance: float
) -> Array:
    """Move the unknowns in `columns`, until a step gains less than `tolerance` of the energy."""
    least_gain = tolerance * float(problem.evaluate(unknowns).energy)
    problem, start, places = to_torch([problem, unknowns, columns])
    free = start[places].requires_grad_()
    optimizer = torch.optim.LBFGS(
        [free], max_iter=steps, tolerance_change=least_gain, line_search_fn="strong_wolfe"
    )

    def energy() -> Any:
        optimizer.zero_grad()
        value: Any = problem.evaluate(start.index_put((places,), free), torch).energy
        value.backward()
        return value.detach()

    optimizer.step(energy)
    return start.index_put((places,), free.detach()).numpy()
