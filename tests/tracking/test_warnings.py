"""Cuts and absences, which the user is told of."""

import numpy as np
import pytest

from bodycast.tracking.cuts import Cuts
from bodycast.tracking.track_warnings import track_warnings


def cut_times(columns, times, exposures=None):
    """Film a dark figure at these places before a noisy wall."""
    cuts, noise = Cuts(), np.random.default_rng(0)
    for number, column in enumerate(columns):
        frame = noise.normal(150, 4, (240, 320, 3)) + np.linspace(-40, 40, 320)[:, None]
        frame[60:220, column : column + 40] = 30
        cuts.add((frame * (1 if exposures is None else exposures[number])).astype(np.uint8))
    return cuts.among(times).tolist()


def test_a_jump_cut_is_found_and_nothing_that_a_camera_does():
    steady, times = 3 * np.arange(30), np.arange(30) / 30
    assert cut_times(steady + 120 * (times >= 0.5), times) == [0.5]
    assert not cut_times(steady, times, np.where(times < 0.5, 1, 0.6))
    assert not cut_times(steady // 12 * 12, times)  # each frame is stored four times
    kept = np.r_[:12, 18:30]
    assert not cut_times(steady[kept], times[kept])


@pytest.mark.parametrize(("hidden", "told"), [(slice(2, 10), "0.2 to 0.9 s"), (slice(4, 5), "")])
def test_a_short_clip_that_is_mostly_unseen_says_so(hidden, told):
    seen = np.ones(10, bool)
    seen[hidden] = False
    warnings = track_warnings(np.arange(10) / 10, seen, False, ())
    assert [told in each for each in warnings] == [True] * bool(told)
