"""Whether a person is seen from before or from behind, and so which side is their left."""

from dataclasses import replace

import numpy as np

from bodycast_core.body.open_body import open_body

from ..perception.checks import disagreement
from ..perception.dense import Dense
from ..perception.keypoints import Keypoints
from ..runtime.threads import one_blas_thread
from .config import Config
from .fitter import Evidence, Fitter
from .unknowns import POSITION

_SURE = 0.8  # of `Dense.side_certainty`
# In the fit's energy: for the network's reading when it is wholly sure, and for MediaPipe's.
_NETWORK_VOTE, _MEDIAPIPE_VOTE = 120.0, 30.0


@one_blas_thread()
def resolve_left_right(evidence: Evidence, witness: Keypoints | None, config: Config) -> Dense:
    """Choose the network's reading or its flipped one. In doubt, a body is fitted to both.

    The user's own keypoints, as the witness, are never doubted.
    """
    assert evidence.dense is not None
    readings = evidence.dense, evidence.dense.flipped()
    vote = 0.0  # for the flipped one
    if witness is not None:
        same, flipped = (disagreement(witness, each.keypoints) for each in readings)
        if witness.detector == "openpose":
            return readings[flipped < same]
        vote = _MEDIAPIPE_VOTE * ((flipped < 0.6 * same) - (same < 0.6 * flipped))
    if vote < 0 or (vote == 0 and readings[0].side_certainty > _SURE):
        return readings[0]
    if vote > 0 and readings[0].side_certainty <= _SURE:
        return readings[1]  # an unsure reading mixes the sides, so both fits would be poor
    energies = [
        _energy(replace(evidence, dense=each, keypoints=each.keypoints), config)
        for each in readings
    ]
    vote -= _NETWORK_VOTE * readings[0].side_certainty ** 2
    return readings[int(np.argmin([energies[0], energies[1] - vote]))]


def _energy(evidence: Evidence, config: Config) -> float:
    """The energy of a rough fit. Knees, elbows, feet and the neck bend one way only."""
    fitter = Fitter.of(open_body(), evidence, config)
    unknowns, free = fitter.start(), fitter.layout.columns(("body",))
    # Not as one who stands: those terms would count against one reading alone.
    fitter = fitter.at_depth(unknowns[POSITION][2])
    weights = config.weights.times(config.stages["keypoints"].anneal)
    return float(fitter.problem(unknowns, free, weights).evaluate(unknowns).energy)
