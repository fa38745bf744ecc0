"""Decoding a video file with FFmpeg, through PyAV."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageFilter

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.video_files import MAX_FRAMES, MAX_SECONDS

from . import matroska
from .colour_spaces import of_video
from .reading import MAX_PIXELS

# FFmpeg also reads playlists, which name other files and addresses. It gets one open file, these
# containers alone, and no protocol by which to open anything more.
_OPTIONS = {
    "format_whitelist": "mov,matroska",  # not AVI, which does not say when a frame is shown
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_PIXELS),
}
_SLACK_SECONDS = 0.5  # by which frames may fall short of what the file's header or index says
_FRAMES_WORTH_A_SEEK = 8
_LEAST_SIDE = 64
_LUT_LEVELS = 52  # every fifth of 256


class Stamps(NamedTuple):
    """Increasing presentation times, in the stream's units."""

    frames: Array
    keyframes: Array


class VideoFile:
    """What a file's header and its first frame say, and access to the other frames."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as (container, stream):
            first = next(container.decode(stream), None)
            if first is None or first.pts is None or not stream.time_base:
                raise BodycastError("The video is damaged or incomplete: it has no pictures.")
            self._origin, self._unit = first.pts, stream.time_base
            self._uprighting = _uprighting(first)
            width = round(first.width * (stream.sample_aspect_ratio or 1))
            # Matroska states a length for all its streams together, and a live recording none.
            self._stream_has_length = bool(stream.duration)
            length = stream.duration * self._unit if stream.duration else None
            self.seconds = float(length or Fraction(container.duration or 0, av.time_base))
        self.size = (first.height, width) if self._uprighting[0] else (width, first.height)
        if min(self.size) < _LEAST_SIDE or max(self.size) > 100 * min(self.size):
            raise BodycastError(
                "The video is {}×{} pixels, too small or narrow for a person.".format(*self.size)
            )

    def seconds_of(self, stamps: Array) -> Array:
        """Times from the first frame."""
        return (stamps - self._origin) * float(self._unit)

    def list_frames(self, start: float, end: float) -> Stamps:
        """Find the frames between two times, without decoding any. It stops past the limits."""
        frames, keyframes, reached = list[int](), list[int](), 0.0
        complete = 0.0  # the time up to which no frame is missing
        with self._opened() as (container, stream):
            if start > 0:
                container.seek(self._origin + int(start / self._unit), stream=stream)
            sound = () if self._stream_has_length else container.streams.audio
            for packet in container.demux(stream, *sound):
                if packet.pts is None or packet.is_corrupt:
                    continue
                until = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(until))
                if packet.stream is not stream:
                    continue
                time = float((packet.pts - self._origin) * self._unit)
                if packet.is_keyframe:
                    keyframes.append(packet.pts)
                if max(start, 0) <= time <= end and not packet.is_discard:
                    frames.append(packet.pts)
                if len(frames) > MAX_FRAMES or (frames and time > start + 2 * MAX_SECONDS):
                    return Stamps(np.unique(frames), np.unique(keyframes))
                # Packets come in the order of decoding, and no frame is shown before that.
                complete = max(complete, float(((packet.dts or 0) - self._origin) * self._unit))
                if complete > end + _SLACK_SECONDS:
                    break
            is_cut = complete < end and self._is_truncated(container, stream)
        if is_cut or reached < min(self.seconds - _SLACK_SECONDS, end):
            told = max(math.ceil(10 * complete - 1.1), 0) / 10  # so that it works as an end
            whole = f" of its {self.seconds:.1f}" if self.seconds > complete else ""
            raise BodycastError(
                f"The video is damaged or incomplete: it stops after "
                f"{told:.1f}{whole} seconds. "
                "Copy it again, or choose an earlier end."
            )
        return Stamps(np.unique(np.array(frames, np.int64)), np.unique(keyframes))

    def _is_truncated(self, container: InputContainer, stream: av.VideoStream) -> bool:
        """Whether bytes are missing. Times cannot say: an edit list or longer sound moves them."""
        if "matroska" in container.format.name:
            return matroska.is_truncated(self._path)
        ends = (entry.pos + entry.size for entry in stream.index_entries)
        return max(ends, default=0) > self._path.stat().st_size

    def read(
        self, stamps: Stamps, rows: Sequence[int], size: tuple[int, int]
    ) -> Iterator[Callable[[], Array]]:
        """Decode some of the frames, in order. Each function converts one to `size`."""
        reformatter = VideoReformatter()
        with self._opened() as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            decoded, frame, reached = container.decode(stream), None, self._origin
            for stamp in stamps.frames[rows].tolist():
                at = np.searchsorted(stamps.keyframes, stamp, "right")
                key = int(stamps.keyframes[at - 1]) if at else reached
                between = np.diff(np.searchsorted(stamps.frames, (reached, key)))[0]
                if key > reached and (frame is None or between > _FRAMES_WORTH_A_SEEK):
                    container.seek(key, stream=stream)
                    decoded, frame = container.decode(stream), None
                time = float((stamp - self._origin) * self._unit)
                damaged = (
                    f"The video is damaged at {time:.1f} seconds. Choose a part without that."
                )
                try:
                    while (frame is None or reached < stamp) and (later := next(decoded, None)):
                        frame, reached = later, later.pts or 0
                except av.FFmpegError as error:
                    raise BodycastError(damaged) from error
                # A few packets hold no picture to show, and their neighbour stands in.
                if frame is None or abs(reached - stamp) * self._unit > _SLACK_SECONDS:
                    raise BodycastError(damaged)
                yield partial(self._to_srgb, frame, size, reformatter)

    def _to_srgb(
        self, frame: av.VideoFrame, size: tuple[int, int], reformatter: VideoReformatter
    ) -> Array:
        transposed, mirrored, flipped = self._uprighting
        width, height = size[::-1] if transposed else size
        scaled = reformatter.reformat(frame, width, height, "rgb24", threads=1)
        rgb: Array = scaled.to_ndarray()
        if table := _colour_table(frame.color_primaries, frame.color_trc):
            rgb = np.array(Image.fromarray(rgb).filter(table))
        if transposed:
            rgb = cv2.transpose(rgb)
        if mirrored or flipped:
            rgb = cv2.flip(rgb, -1 if mirrored and flipped else int(mirrored))
        return np.ascontiguousarray(rgb)

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """The file and its picture stream. Failures, in the block too, become plain words."""
        try:
            if self._path.exists() and not self._path.is_file():  # a pipe would wait for ever
                raise BodycastError("The video is not an ordinary file.")
            with (
                self._path.open("rb") as file,
                av.open(file, "r", options=_OPTIONS) as container,
            ):
                cover = av.stream.Disposition.attached_pic
                streams = (s for s in container.streams.video if not s.disposition & cover)
                if (stream := next(streams, None)) is None:
                    raise BodycastError("The file has no picture: it may hold sound alone.")
                if stream.codec_context is None:
                    raise BodycastError("The video's codec is not supported. Save it as an MP4.")
                stream.codec_context.options = {"max_pixels": _OPTIONS["max_pixels"]}
                yield container, stream
        except (av.FFmpegError, OSError) as error:
            if not self._path.is_file() or isinstance(error, PermissionError):
                raise BodycastError(f"The video cannot be read: {error.strerror}.") from error
            raise BodycastError(
                "The video is damaged or incomplete, or is not an MP4, MOV, WebM or MKV file."
            ) from error


def _uprighting(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether the display matrix transposes a frame, and then reverses its x and its y."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


@lru_cache(maxsize=4)
def _colour_table(primaries: int, transfer: int) -> ImageFilter.Color3DLUT | None:
    """One conversion to sRGB for all frames, so that HDR's tone mapping cannot flicker."""
    if (space := of_video(primaries, transfer)) is None:
        return None
    levels = np.linspace(0, 255, _LUT_LEVELS).astype(np.uint8)
    grid = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], -1)
    table = space.to_srgb(grid.reshape(_LUT_LEVELS, -1, 3)).astype(np.float32) / 255
    return ImageFilter.Color3DLUT(_LUT_LEVELS, table.reshape(-1, 3))
