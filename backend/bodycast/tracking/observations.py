"""The perception stage of a video: one pass over its frames, keeping arrays and no pictures."""

import math
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import KEYPOINT_COUNT
from bodycast_core.body.skeleton import BODY_JOINT_COUNT
from bodycast_core.errors import BodycastError

from ..networks.decoders import Decoders
from ..networks.devices import fast_dtype, torch_threads
from ..perception.holistic import Detection
from ..photo.video import Video
from ..runtime.progress import Reporter
from .camera_motion import Background, camera_moves
from .cues import CELLS_A_BONE, Cues
from .cuts import Cuts
from .following import Follower, Sighting
from .landmarks import LandmarkModels, landmark_models
from .patches import Pyramid
from .read_ahead import read_ahead
from .rows import Rows
from .search import Searcher

_MOST_LOOK_SECONDS = 0.3  # between looks, however slow the video
_LEAST_STEP_SECONDS = 1 / 40  # a faster video is solved at every second frame, or third
_FRAMES_A_LOOK, _FRAMES_A_SLOW_LOOK = 2, 5  # the latter where a processor lacks bfloat16
_MOST_UNRECORDED = 6  # sightings that wait for their hands and face


@dataclass(frozen=True, eq=False)
class Samples(Rows):
    """The T frames that are solved for. Pixels are those of the video at its own size."""

    frames: Array  # (T,) rows of the video
    times: Array  # (T,)
    seen: Array  # (T,) bool
    boxes: Array  # (T, 4)
    pixels: Array  # (T, 135, 2) MediaPipe's keypoints, as in `Detection`
    confidence: Array  # (T, 135)
    points: Array  # (T, 135, 3)
    flow: Array  # (T, 22, 5, 5) as in `Sighting`

    @staticmethod
    def blank(frames: Array, times: Array) -> "Samples":
        def zeros(*shape: int) -> Array:
            return np.zeros((len(frames), *shape), np.float32)

        keypoints = zeros(KEYPOINT_COUNT, 2), zeros(KEYPOINT_COUNT), zeros(KEYPOINT_COUNT, 3)
        flow = zeros(BODY_JOINT_COUNT, CELLS_A_BONE, 5)
        return Samples(frames, times, zeros() > 0, zeros(4), *keypoints, flow)


@dataclass(frozen=True, eq=False)
class Observations:
    samples: Samples
    cues: Cues
    look_times: Array  # (L,) each is a sample's
    cut_times: tuple[float, ...] = ()  # to tell the user; a part of the samples has none

    def __getitem__(self, rows: Array) -> "Observations":
        """Take some of the samples, with their looks."""
        samples = self.samples[rows]
        looks = np.isin(self.look_times, samples.times)
        # The flow belongs to the last look's cells, and comes from the sample before.
        numbers = np.arange(len(self.samples))[rows]
        last = self.look_samples[(np.searchsorted(self.look_times, samples.times) - 1).clip(0)]
        samples.flow[
            np.arange(len(numbers)) - np.searchsorted(numbers, last) != numbers - last
        ] = 0
        return Observations(samples, self.cues[looks], self.look_times[looks])

    def including(self, frames: list[int], times: Array) -> "Observations":
        """Add samples without evidence, for those of the video's frames that have none."""
        is_new = ~np.isin(frames, self.samples.frames)
        joined = Samples.joined(
            [self.samples, Samples.blank(np.array(frames, int), times)[is_new]]
        )
        order = np.argsort(joined.frames)
        samples, added = joined[order], order >= len(self.samples)
        samples.flow[1:][added[:-1]] = 0
        return replace(self, samples=samples)

    @property
    def look_samples(self) -> Array:
        return np.searchsorted(self.samples.times, self.look_times)

    def arrays(self) -> dict[str, Array]:
        return vars(self.samples) | vars(self.cues) | {"look_times": self.look_times}

    @staticmethod
    def of(arrays: Mapping[str, Array]) -> "Observations":
        """Undo `arrays`. They come from a user's file, and the compiled kernel trusts them."""
        try:
            times, look_times = arrays["times"], arrays["look_times"]
            samples = Samples.blank(np.arange(len(times)), times).like(arrays)
            cues = Cues.blank(len(look_times)).like(arrays)
            is_ordered = all(
                (np.diff(each) > 0).all() for each in (times, samples.frames, look_times)
            )
            if not (times.ndim == 1 and is_ordered and np.isin(look_times, times).all()):
                raise ValueError
        except (KeyError, TypeError, ValueError) as error:
            raise BodycastError(
                "This motion lacks what pins need. Track its video anew."
            ) from error
        return Observations(samples, cues, look_times)


def observe_video(
    video: Video, number: int, network: Decoders, progress: Reporter
) -> tuple[Observations, bool]:
    """Follow the person with this number through a video. Also says whether the camera moves."""
    frames = _sampled(video.times)
    is_fast = network.device.type != "cpu" or fast_dtype(network.device) == torch.bfloat16
    stride = (_FRAMES_A_LOOK if is_fast else _FRAMES_A_SLOW_LOOK) / round(len(video) / len(frames))
    stride = max(min(stride, _MOST_LOOK_SECONDS * video.fps), 1)
    with (
        landmark_models() as models,
        torch_threads(torch.get_num_threads() - 1),  # flow, landmarks and decoding fill a core
        ThreadPoolExecutor(1) as reader,
        ThreadPoolExecutor(1) as looker,
        ThreadPoolExecutor(1) as keeper,
    ):
        follower = Follower(Searcher(network), models, number, stride, looker)
        recorder = _Recorder(Samples.blank(frames, video.times[frames]), models)
        waiting, cuts = deque[Future[None]](), Cuts()
        pyramids = read_ahead(video.frames(frames), math.ceil(stride) + 1, reader)
        for row, (pyramid, upcoming) in enumerate(pyramids):
            progress("Following the person", row / len(frames))
            cuts.add(pyramid.rgb)
            if sighting := follower.step(float(video.times[frames[row]]), pyramid, upcoming):
                waiting.append(keeper.submit(recorder.add, row, pyramid, sighting))
            if len(waiting) > _MOST_UNRECORDED:
                waiting.popleft().result()
        for each in waiting:
            each.result()
    if not recorder.looks:
        raise BodycastError(_nobody(number, follower.most_people))
    recorder.drop_unconfirmed(follower.first_frame)
    moves = camera_moves(recorder.to_first[recorder.samples.seen], pyramid.size)
    if moves:
        recorder.to_first[:] = np.eye(2, 3)
    cues, look_times = Cues.joined([*recorder.looks.values()]), np.array([*recorder.looks])
    found = Observations(recorder.samples, cues, look_times)
    found = _steadied(found, recorder.to_first, video.size[0] / pyramid.size[0])
    return replace(found, cut_times=tuple(cuts.among(found.samples.times))), moves


class _Recorder:
    """Keeps each sighting, with what following does not wait for: hands, face and background."""

    def __init__(self, samples: Samples, models: LandmarkModels) -> None:
        self.samples, self.to_first = samples, np.tile(np.eye(2, 3), (len(samples), 1, 1))
        self.looks: dict[float, Cues] = {}
        self._models, self._background = models, cache(Background)
        self._last: dict[int, Detection] = {}  # by its row

    def add(self, row: int, frame: Pyramid, sighting: Sighting) -> None:
        samples = self.samples
        samples.seen[row], samples.boxes[row] = True, sighting.box
        self.to_first[row] = self._background(frame.size).to_first(frame, sighting.box)
        if sighting.pose:
            found = self._models.with_details(frame, sighting.pose, self._last.get(row - 1))
            samples.pixels[row], samples.points[row] = found.pixels, found.points
            samples.confidence[row], self._last = found.visibility, {row: found}
        if sighting.flow is not None:
            samples.flow[row] = sighting.flow
        if sighting.look:
            self.looks[samples.times[row]] = sighting.look.cues

    def drop_unconfirmed(self, first_row: int) -> None:
        """Forget what may be another's: the first rows, and those from a last look to a loss."""
        samples, is_confirmed = self.samples, True
        self.looks = {
            at: cues for at, cues in self.looks.items() if at >= samples.times[first_row]
        }
        samples.seen[:first_row] = False
        for row in reversed(range(len(samples))):
            is_confirmed = samples.times[row] in self.looks or (is_confirmed and samples.seen[row])
            if not is_confirmed:
                samples.seen[row] = samples.confidence[row] = samples.flow[row] = 0


def _nobody(number: int, most_people: int) -> str:
    if most_people:
        return f"There is no person {number}: no frame shows more than {most_people}."
    return "No person was found in the video. If they are small in it, crop it closer."


def _sampled(times: Array) -> Array:
    """Choose the frames to solve for: all, or 20 to 40 a second of a fast video."""
    chosen = [0]
    for frame, time in enumerate(times):
        if time - times[chosen[-1]] >= _LEAST_STEP_SECONDS:
            chosen.append(frame)
    return np.unique([*chosen, len(times) - 1])


def _steadied(found: Observations, to_first: Array, scale: float) -> Observations:
    """Take the camera's shake out of all pixels, and enlarge them to the video's own size."""

    def moved(pixels: Array, rows: Array) -> Array:
        flat, matrices = pixels.reshape(len(rows), -1, 2), scale * to_first[rows]
        flat = flat @ matrices[..., :2].swapaxes(1, 2) + matrices[:, None, :, 2]
        return flat.reshape(pixels.shape).astype(np.float32)

    samples, cues, looks = found.samples, found.cues, found.look_samples
    rows, flow = np.arange(len(samples)), samples.flow
    start, end = moved(flow[..., :2], rows - 1), moved(flow[..., :2] + flow[..., 2:4], rows)
    flow[..., :2], flow[..., 2:4] = start, end - start
    camera = cues.camera.copy()
    camera[:, 0], camera[:, -1] = camera[:, 0] + np.log(scale), camera[:, -1] * scale
    pixels = {name: moved(getattr(cues, name), looks) for name in ("joints", "cell_pixels")}
    return Observations(
        replace(samples, boxes=scale * samples.boxes, pixels=moved(samples.pixels, rows)),
        replace(cues, camera=camera, **pixels),
        found.look_times,
    )
