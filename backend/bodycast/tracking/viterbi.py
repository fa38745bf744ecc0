"""The Viterbi algorithm: the cheapest sequence of discrete states."""

import numpy as np

from bodycast_core.arrays import Array


def cheapest_states(costs: Array, transitions: Array) -> Array:
    """Choose (N,) states, by their (N, S) costs and the (N - 1, S, S) of each to the next."""
    total, came_from = costs[0], np.zeros(costs.shape, int)
    for step, transition in enumerate(transitions, 1):
        options = total[:, None] + transition
        came_from[step], total = options.argmin(0), options.min(0) + costs[step]
    states = np.full(len(costs), total.argmin())
    for step in range(len(costs) - 1, 0, -1):
        states[step - 1] = came_from[step, states[step]]
    return states
