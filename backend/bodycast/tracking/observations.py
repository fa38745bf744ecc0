"""The perception stage of a video: one pass over its frames, which keeps arrays and no pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
import torch

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import KEYPOINT_COUNT
from bodycast_core.body.skeleton import BODY_JOINT_COUNT
from bodycast_core.errors import BodycastError

from ..networks.decoders import Decoders
from ..networks.devices import fast_dtype
from ..photo.video import Video
from ..runtime.progress import Reporter
from .camera_motion import Background, camera_moves
from .cues import Cues
from .following import Follower, Sighting
from .landmarks import landmark_models
from .looks import CELLS_A_BONE
from .patches import Pyramid
from .rows import Rows
from .search import Searcher

_LEAST_STEP_SECONDS = 1 / 40  # a faster video is solved at every second frame, or third
_FRAMES_A_LOOK, _FRAMES_A_SLOW_LOOK = 2, 4  # the latter where a processor lacks bfloat16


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


@dataclass(frozen=True, eq=False)
class Observations:
    samples: Samples
    cues: Cues
    look_times: Array  # (L,) each is a sample's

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
        joined = Samples.joined([self.samples, _blank(np.array(frames, int), times)[is_new]])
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
        samples, cues = (
            {f.name: arrays[f.name] for f in fields(each)} for each in (Samples, Cues)
        )
        return Observations(Samples(**samples), Cues(**cues), arrays["look_times"])

    @staticmethod
    def checked(arrays: Mapping[str, Array]) -> "Observations":
        return Observations.of(arrays)


def observe_video(
    video: Video, number: int, network: Decoders, progress: Reporter
) -> tuple[Observations, bool]:
    """Follow the person with this number through a video. Also says whether the camera moves."""
    frames = _sampled(video.times)
    is_fast = network.device.type != "cpu" or fast_dtype(network.device) == torch.bfloat16
    stride = (_FRAMES_A_LOOK if is_fast else _FRAMES_A_SLOW_LOOK) / round(len(video) / len(frames))
    samples, to_first = (
        _blank(frames, video.times[frames]),
        np.tile(np.eye(2, 3), (len(frames), 1, 1)),
    )
    looks, background = {}, None
    with landmark_models() as models:
        follower = Follower(Searcher(network), models, number, stride)
        for row, frame in enumerate(video.frames(frames)):
            progress("Following the person", row / len(frames))
            pyramid = Pyramid(frame.rgb)
            if (sighting := follower.step(frame.time, pyramid)) is None:
                continue
            background = background or Background(pyramid.size)
            to_first[row] = background.to_first(pyramid, sighting.box)
            _record(samples, row, sighting)
            if sighting.look:
                looks[frame.time] = sighting.look.cues
    if not looks:
        raise BodycastError(_nobody(number, follower.most_people))
    moves = camera_moves(to_first[samples.seen], pyramid.size)
    if moves:
        to_first[:] = np.eye(2, 3)
    found = Observations(samples, Cues.joined([*looks.values()]), np.array([*looks]))
    return _steadied(found, to_first, video.size[0] / pyramid.size[0]), moves


def _nobody(number: int, most_people: int) -> str:
    if most_people:
        return f"There is no person {number}: no frame shows more than {most_people}."
    return "No person was found in the video. If they are small in it, crop it closer."


def _sampled(times: Array) -> Array:
    """Choose the frames to solve for: all, or those of a fast video that make 20 to 40 a second."""
    chosen = [0]
    for frame, time in enumerate(times):
        if time - times[chosen[-1]] >= _LEAST_STEP_SECONDS:
            chosen.append(frame)
    return np.unique([*chosen, len(times) - 1])


def _blank(frames: Array, times: Array) -> Samples:
    def zeros(*shape: int) -> Array:
        return np.zeros((len(frames), *shape), np.float32)

    keypoints = zeros(KEYPOINT_COUNT, 2), zeros(KEYPOINT_COUNT), zeros(KEYPOINT_COUNT, 3)
    flow = zeros(BODY_JOINT_COUNT, CELLS_A_BONE, 5)
    return Samples(frames, times, zeros() > 0, zeros(4), *keypoints, flow)


def _record(samples: Samples, row: int, sighting: Sighting) -> None:
    samples.seen[row], samples.boxes[row] = True, sighting.box
    if found := sighting.detection:
        samples.pixels[row], samples.points[row] = found.pixels, found.points
        samples.confidence[row] = found.visibility
    if sighting.flow is not None:
        samples.flow[row] = sighting.flow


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
