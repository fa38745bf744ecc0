"""Settling left and right over time. One frame may be in doubt, but a body cannot flip."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.geometry.easing import smoothstep

from ..fitting.dense_terms import BoneAxes
from ..fitting.start import trunk_of_bones
from ..perception.keypoints import FACE, MIRRORED, NAMES
from .cues import BONES, PARTS, Cues, exchanged, parts_of, twins_of
from .motion_priors import differences
from .observations import Observations, Samples
from .viterbi import cheapest_states
from .weights import STEP_SECONDS, durations

# The keypoints that tell each of `PARTS`' sides, and that both detectors have.
_TELLING = (("shoulder", "hip"), ("elbow", "wrist"), ("knee", "ankle"))
_PERSON_METRES = 1.7  # along a box's longer side
_APART_METRES = 0.1  # sides that are nearer in the picture say little
_JITTER_METRES, _SWING_ACCELERATION = 0.05, 20.0
_CLOSING_SPEED = 3.0  # m/s: two limbs that meet and part faster were found as one
# For a thirtieth of a second: against overruling the network, MediaPipe, or both.
_NETWORK_VOTE, _MEDIAPIPE_VOTE = 0.4, 0.15
_UNSURE, _OPPOSED, _LEAST_TRUST = (0.4, 0.95), (-0.6, 0.0), 0.1
_SETTLED = 4.0  # times the network's vote, once its own sides are settled
_TURN_RADIANS, _TURN_RATE = 0.5, 3.0  # that a trunk seems to turn at once, and does in a second


def settle_sides(observations: Observations) -> Observations:
    """Flip the looks that saw the wrong side, then exchange the limbs that a detector mixed."""
    flipped = _flipped_looks(observations)
    observations = replace(observations, cues=observations.cues.flipped(flipped))
    samples, cues, looks = observations.samples, observations.cues, observations.look_samples
    look_shares = durations(observations.look_times, 0.4)
    votes = _NETWORK_VOTE * look_shares * cues.side_certainty
    keypoints, joints = (np.zeros((len(each), len(PARTS)), bool) for each in (samples, cues))
    for part, name in enumerate(PARTS):
        agreement = _agreement(observations, part)
        if name != "trunk":
            spans = _spans(cues.joints, cues.joint_confidence, JOINTS, part, samples.boxes[looks])
            costs = votes + _MEDIAPIPE_VOTE * look_shares * agreement
            joints[:, part] = _exchanges(*spans, observations.look_times, costs)
        costs = _MEDIAPIPE_VOTE * durations(samples.times, 0.2)
        costs[looks] += _SETTLED * votes * np.where(joints[:, part], -agreement, agreement)
        keypoints[:, part] = keypoint_exchanges(samples, part, costs)
    return _without_mixed(swapped(_with_flow_flipped(observations, flipped), keypoints, joints))


def _without_mixed(observations: Observations) -> Observations:
    """Fade the looks that are unsure of their sides, and most their limbs that seem exchanged.

    Such a look has a limb half on either side, which no exchange mends.
    """
    agreement = np.column_stack([_agreement(observations, part) for part in range(len(PARTS))])
    sure = smoothstep(*_UNSURE, observations.cues.side_certainty)[:, None]
    trust = (sure * np.maximum(smoothstep(*_OPPOSED, agreement), sure**8)).clip(_LEAST_TRUST)
    cues = observations.cues.trusted(trust[:, parts_of(JOINTS)], trust[:, parts_of(BONES, True)])
    return replace(observations, cues=cues)


def swapped(observations: Observations, keypoints: Array, joints: Array) -> Observations:
    """Exchange the `PARTS` that (T, 3) flags choose of the keypoints, and (L, 3) of the looks."""
    samples, swaps = observations.samples, keypoints[:, parts_of(NAMES)]
    swaps[:, FACE] = False
    changes = {
        name: exchanged(getattr(samples, name), np.array(MIRRORED), swaps)
        for name in ("pixels", "confidence", "points")
    }
    changes["confidence"][keypoints[:, PARTS.index("trunk")], FACE] = 0
    flow = _flow_swapped(observations, joints)
    samples = replace(samples, flow=flow, **changes)
    return replace(observations, samples=samples, cues=observations.cues.swapped(joints))


def keypoint_exchanges(samples: Samples, part: int, costs: Array) -> Array:
    """Choose the (T,) frames in which to exchange a part's keypoints, at these costs."""
    spans = _spans(samples.pixels, samples.confidence, NAMES, part, samples.boxes)
    return _exchanges(*spans, samples.times, costs)


def _exchanges(spans: Array, confidence: Array, times: Array, costs: Array) -> Array:
    """Choose the (N,) frames in which to negate `_spans`.

    A wrong choice makes the vector from the right limb to the left one jump, or bounce where the
    limbs cross. So the states are the choices of two frames, and the cost is the acceleration.
    """
    is_collapsed = _collapsed(spans, confidence, times)
    flags, found = np.zeros(len(times), bool), np.flatnonzero(confidence.any(1) & ~is_collapsed)
    if len(found) < 3:
        return costs < 0
    frames, factors, shares = differences(times[found], 2)
    signs = 1 - 2 * np.indices((2, 2, 2)).reshape(3, -1)
    accelerations = np.einsum("nk,ks,nkji->nsji", factors, signs, spans[found][frames])
    tolerances = _JITTER_METRES * np.abs(factors[:, 1]) / 2 + _SWING_ACCELERATION
    sure = confidence[found][frames].min(1) * (shares > 0)[:, None] / tolerances[:, None]
    jumps = (np.linalg.norm(accelerations, axis=3) * sure[:, None]).mean(2)
    transitions = np.full((len(frames), 4, 4), np.inf)
    triples = np.arange(8)
    transitions[:, triples // 2, triples % 4] = jumps
    own = np.outer(costs[found][1:], (0, 1, 0, 1))
    own[0, 2:] += costs[found[0]]
    states = cheapest_states(own, transitions)
    flags[found] = np.append(states[0] // 2, states % 2)
    flags[is_collapsed] = flags[
        found[(found.searchsorted(np.flatnonzero(is_collapsed)) - 1).clip(0)]
    ]
    return flags


def _collapsed(spans: Array, confidence: Array, times: Array) -> Array:
    """Find the (N,) frames in which a limb was put on its twin. That would pass for a crossing."""
    lengths = np.linalg.norm(spans, axis=2)
    dips = (median_filter(lengths, (5, 1), mode="nearest") - lengths) * (confidence > 0)
    return dips.max(1) > _JITTER_METRES + _CLOSING_SPEED * STEP_SECONDS * durations(times, 1.0)


def trunks(cues: Cues) -> Array:
    """Give each look's (L, 3, 3) rotation of the trunk, as a camera aimed at it sees it."""
    pairs = zip(cues.axes, cues.axis_strengths, strict=True)
    return np.array([trunk_of_bones(BoneAxes(*pair)) for pair in pairs]).reshape(-1, 3, 3)


def _flipped_looks(observations: Observations) -> Array:
    cues, times = observations.cues, observations.look_times
    readings = np.stack([trunks(cues), trunks(cues.flipped(np.ones(len(cues), bool)))], 1)
    traces = np.einsum("naij,nbij->nab", readings[:-1], readings[1:])
    angles = np.arccos(((traces - 1) / 2).clip(-1, 1))
    transitions = (angles / (_TURN_RADIANS + _TURN_RATE * np.diff(times))[:, None, None]) ** 2
    agreement = sum(_agreement(observations, part) for part in range(len(PARTS))) / 2
    votes = _NETWORK_VOTE * cues.side_certainty**2 + _MEDIAPIPE_VOTE * agreement
    return cheapest_states(np.outer(votes * durations(times, 0.4), (0, 1)), transitions) > 0


def _agreement(observations: Observations, part: int) -> Array:
    """Compare the two detectors' sides in each look: (L,) from -1, exchanged, to 1."""
    samples, cues = observations.samples[observations.look_samples], observations.cues
    ours, our_confidence = _spans(cues.joints, cues.joint_confidence, JOINTS, part, samples.boxes)
    theirs, confidence = _spans(samples.pixels, samples.confidence, NAMES, part, samples.boxes)
    sure = np.sqrt(our_confidence * confidence)
    squares = (sure * (ours**2 + theirs**2).sum(2)).sum(1) / 2
    return (sure * (ours * theirs).sum(2)).sum(1) / (squares + _APART_METRES**2)


def _spans(
    pixels: Array, confidence: Array, names: tuple[str, ...], part: int, boxes: Array
) -> tuple[Array, Array]:
    """Give the (N, 2, 2) metres from a part's right keypoints to its left, and confidences."""
    left, right = (
        [names.index(f"{s}_{name}") for name in _TELLING[part]] for s in ("left", "right")
    )
    metres = _PERSON_METRES / (boxes[:, 2:] - boxes[:, :2]).max(1).clip(1)
    spans = (pixels[:, left] - pixels[:, right]) * metres[:, None, None]
    return spans, np.sqrt(confidence[:, left] * confidence[:, right])


def _with_flow_flipped(observations: Observations, looks: Array) -> Observations:
    flow = _flow_swapped(observations, np.tile(looks[:, None], len(PARTS)))
    return replace(observations, samples=replace(observations.samples, flow=flow))


def _flow_swapped(observations: Observations, parts: Array) -> Array:
    """Exchange each frame's flow as the look is, whose cells it carries."""
    samples = observations.samples
    swaps = np.pad(parts, ((1, 0), (0, 0)))[
        np.searchsorted(observations.look_times, samples.times)
    ]
    return exchanged(samples.flow, twins_of(BONES), swaps[:, parts_of(BONES, True)])
