"""Solving again round a frame that the user has pinned, so that its neighbours follow."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.motion.track import Track
from bodycast_core.records.pins import Edits

from ..fitting.config import load_config
from ..perception.keypoints import NAMES, indices
from ..runtime.threads import one_blas_thread
from .contacts import raised_to_floor
from .cues import BONES, PARTS, parts_of
from .encoding import decode_poses, decode_setting, encode_poses
from .flips import keypoint_exchanges, swapped
from .image_terms import reprojection
from .kinematics import SHAPE_COMPONENTS, Rig, Setting, Skeletons
from .normal_equations import Residuals
from .observations import Observations, Samples
from .solver import Stretch
from .start import first_poses, resampled

_SOLVED_SECONDS = 1.5  # either side of the frame
_DOUBTED_SECONDS = 0.6  # within which what the detectors say of a pinned limb is doubted
_PIN_WEIGHT, _NEIGHBOUR_WEIGHT, _PIN_SCALE_METRES = 3000.0, 300.0, 0.01
_FORCED = 1e6


@one_blas_thread()
def pin_frame(track: Track, frame: int, edits: Edits, model: BodyModel) -> Track:
    """Give a frame these edits in place of its earlier ones, and solve the seconds round it."""
    if model.digest != track.model_digest:
        raise BodycastError("This video was tracked with another body file. Track it anew.")
    if len(track.shape) != min(SHAPE_COMPONENTS, len(model.shape_basis)):
        raise BodycastError("This motion's shape is damaged. Track its video anew.")
    if not 0 <= frame < len(track):
        raise BodycastError(f"There is no frame {frame}: the video has {len(track)}.")
    stored, time = Observations.of(track.evidence), track.times[frame]
    kept = np.abs(stored.samples.times - time) <= _SOLVED_SECONDS
    kept &= (stored.samples.frames >= 0) & (stored.samples.frames < len(track))
    if not track.seen[frame] or not len(stored[kept].cues):
        raise BodycastError("The person was not found in this frame, so it cannot be pinned.")
    every = {k: each for k, each in {**track.edits, frame: edits}.items() if each != Edits()}
    near = {k: each for k, each in every.items() if abs(track.times[k] - time) <= _SOLVED_SECONDS}
    near = {
        k: each for k, each in near.items() if track.times[k] <= stored.samples.times[kept][-1]
    }
    observations = _edited(stored[kept].including([*near], track.times[[*near]]), near)

    samples, setting = observations.samples, decode_setting(track)
    rig, poses = (
        Rig(model, load_config("default", None), track.shape),
        decode_poses(track, samples.frames),
    )
    fixed = np.zeros(len(samples), bool)
    fixed[:2], fixed[-2:] = not kept[0], not kept[-1]
    before: Array | None = track.keypoint_pixels[samples.frames]
    if edits.swapped != track.edits.get(frame, Edits()).swapped:  # no small step leads there
        poses[~fixed], before = first_poses(observations, rig, setting.intrinsics)[~fixed], None
    pins = partial(_pin_terms, samples, before, near)
    stretch = Stretch(observations, rig, not track.camera_moves, fixed, extra_terms=pins)
    poses = stretch.solve(poses, setting)[0]
    if stretch.on_floor:
        poses = raised_to_floor(Skeletons.of(rig, poses), setting, track.camera.image_size)

    rows = slice(0 if kept[0] else samples.frames[0], None if kept[-1] else samples.frames[-1] + 1)
    poses = resampled(poses, samples.times, track.times[rows])
    changes = {}
    for name, values in encode_poses(
        poses, track.pose_rotvecs[rows], rig, track.camera, track.scale
    ).items():
        changes[name] = getattr(track, name).copy()
        changes[name][rows] = values
    return replace(track, edits=every, **changes)


def _pin_terms(
    samples: Samples,
    before: Array | None,
    edits: Mapping[int, Edits],
    body: Skeletons,
    setting: Setting,
) -> Iterator[Residuals]:
    """Hold each pin, and shift its neighbours' (T, 25, 2) keypoints `before` by less and less."""
    for frame, each in edits.items():
        if not (names := [name for name in each.dragged if name not in each.off]):
            continue
        row, points = np.searchsorted(samples.frames, frame), body.rig.keypoints[indices(*names)]
        shares = smoothstep(_DOUBTED_SECONDS, 0, np.abs(samples.times - samples.times[row]))
        pixels = np.tile([each.dragged[name] for name in names], (len(samples), 1, 1))
        strengths = np.zeros(len(samples))
        if before is not None:
            own, strengths = before[:, indices(*names)], _NEIGHBOUR_WEIGHT * shares
            pixels = own + shares[:, None, None] * (pixels - own[row])
        strengths[row] = _PIN_WEIGHT
        yield reprojection(
            np.arange(len(samples)),
            points.bones,
            body.locate(points)[:, :, None],
            pixels[:, :, None],
            setting,
            strengths[:, None, None],
            _PIN_SCALE_METRES,
            "l1",
        )


def _edited(observations: Observations, edits: Mapping[int, Edits]) -> Observations:
    for frame, each in edits.items():
        row = int(np.searchsorted(observations.samples.frames, frame))
        observations = _swapped_round(observations, row, each.swapped)
        for name in {*each.dragged, *each.off}:
            observations = _doubted(observations, row, name)
    return observations


def _swapped_round(observations: Observations, row: int, parts: frozenset[str]) -> Observations:
    """Exchange parts in a frame, and on either side of it as far as they jump or cross."""
    samples = observations.samples
    costs, flags = np.zeros(len(samples)), np.zeros((len(samples), len(PARTS)), bool)
    costs[[0, -1]], costs[max(row - 1, 0) : row + 2] = _FORCED, -_FORCED
    for part in map(PARTS.index, parts):
        flags[:, part] = keypoint_exchanges(samples, part, costs)
        flags[row, part] = True
    joints = flags[observations.look_samples]
    return swapped(observations, flags, joints)


def _doubted(observations: Observations, row: int, pin: str) -> Observations:
    """Fade what was detected of a pin's limb, near its frame."""
    samples, cues = observations.samples, observations.cues
    apart = np.abs(samples.times - samples.times[row])
    trust = smoothstep(_DOUBTED_SECONDS / 3, _DOUBTED_SECONDS, apart)[:, None] ** 2
    (part,), side = parts_of((pin,)), pin.partition("_")[0]

    def factors(names: tuple[str, ...], are_bones: bool = False) -> Array:
        on_limb = (parts_of(names, are_bones) == part) & np.char.startswith(names, side)
        return np.where(on_limb if part else np.equal(names, pin), trust, 1)

    looks = observations.look_samples
    return replace(
        observations,
        samples=replace(samples, confidence=samples.confidence * factors(NAMES)),
        cues=cues.trusted(factors(JOINTS)[looks], factors(BONES, True)[looks]),
    )
