"""What a user sees at a glance of an imported person. It needs only NumPy."""

import numpy as np


def assert_stands(vertices, height, label, walks=False):
    """Upright, on the floor, facing +Z and so many metres high, by (V, 3) Y-up vertices."""
    level = vertices[:, 1] / height
    assert abs(vertices[:, 1].min()) < 0.01, f"{label} is not on the floor"
    assert (0.93 if walks else 0.99) < level.max() < 1.01, f"{label} has the wrong height"
    crown, chest = vertices[level > level.max() - 0.08], vertices[abs(level - 0.72) < 0.1]
    assert np.ptp(crown[:, 0]) < 0.15 * height < np.ptp(chest[:, 0]), f"{label} is not upright"
    # Of the foot that is down, the toes lie ahead of the shin.
    side = vertices[:, 0] * vertices[vertices[:, 1].argmin(), 0] > 0
    foot, shin = vertices[side & (level < 0.02)], vertices[side & (abs(level - 0.07) < 0.025)]
    ahead = foot[:, 2].max() - shin[:, 2].mean()
    assert ahead > 0.07 * height, f"{label} does not face forward"
