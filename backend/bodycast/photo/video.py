"""A video file or a folder of frames, as a stream of upright sRGB pictures."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats import photo_files
from bodycast_core.formats.video_files import MAX_FRAMES, MAX_SECONDS, frames_in
from bodycast_core.options import FOLDER_FPS

from .encoding import encode_png
from .reading import MAX_SIDE, Photo, read_photo
from .video_file import VideoFile

_SAME_TIME = 1e-3  # seconds: WebM rounds its times to this


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a video. Its pixels are converted when they are first asked for."""

    video: "Video"
    index: int  # its row of `video.times`
    convert: Callable[[], Array]

    @property
    def time(self) -> float:
        return float(self.video.times[self.index])

    @cached_property
    def rgb(self) -> Array:
        """(H, W, 3) uint8 sRGB, upright."""
        return self.convert()

    @property
    def photo(self) -> Photo:
        return Photo(self.rgb, self.video.size, None, self.video.focal_mm)


@dataclass(frozen=True, eq=False)
class Video:
    """The chosen part of a video. It holds no pictures and no open file."""

    path: Path
    size: tuple[int, int]  # width and height as it is shown
    times: Array  # (N,) increasing seconds from the first frame of the whole; a phone's are uneven
    fps: float  # the usual rate
    focal_mm: float | None  # the 35 mm equivalent, if the frames' EXIF gives it
    # From increasing rows and a size, to a function for each row that gives its pixels.
    read: Callable[[Sequence[int], tuple[int, int]], Iterator[Callable[[], Array]]]

    def __len__(self) -> int:
        return len(self.times)

    def frames(
        self, indices: Iterable[int] | None = None, max_side: int = MAX_SIDE
    ) -> Iterator[Frame]:
        """Stream all the frames, or some in increasing order, scaled down to a longest side."""
        rows = range(len(self)) if indices is None else [int(index) for index in indices]
        scale = min(max_side / max(self.size), 1.0)
        size = round(self.size[0] * scale), round(self.size[1] * scale)
        for index, convert in zip(rows, self.read(rows, size), strict=True):
            yield Frame(self, index, convert)

    def photo(self, index: int) -> Photo:
        """One frame, with all its pixels kept for a close look at the face."""
        (frame,) = self.frames([index], max(self.size))
        return replace(read_photo(io.BytesIO(encode_png(frame.rgb))), focal_mm=self.focal_mm)

    def thinned(self, fps: float) -> "Video":
        """Keep every so many frames, for a rate that is not under this one."""
        if (step := int(self.fps / fps + 0.01)) < 2 or len(self) <= step:
            return self

        def read(rows: Sequence[int], size: tuple[int, int]) -> Iterator[Callable[[], Array]]:
            return self.read([step * row for row in rows], size)

        return replace(self, times=self.times[::step], fps=self.fps / step, read=read)


def open_video(
    path: Path, start: float = 0.0, end: float | None = None, folder_fps: float = FOLDER_FPS
) -> Video:
    """Open the part of an MP4, MOV, WebM or MKV file, or of a folder, between two times."""
    span = (start - _SAME_TIME, math.inf if end is None else end + _SAME_TIME)
    if path.is_dir():
        return _open_folder(path, span, folder_fps)
    if path.suffix.lower() in photo_files.SUFFIXES:
        raise BodycastError("This is one picture. Give a video, or the folder of all its frames.")
    file = VideoFile(path)
    if file.seconds:  # so that a long file is refused before it is read
        _check_length(min(file.seconds, span[1]) - start, 0)
    stamps = file.list_frames(*span)
    times = file.seconds_of(stamps.frames)
    _check_part(times, span, file.seconds)
    return Video(path, file.size, times, _usual_rate(times), None, partial(file.read, stamps))


def _usual_rate(times: Array) -> float:
    """Frames a second, apart from pauses. One near a standard rate is that: times are rounded."""
    steps = np.diff(times)
    rate = float(1 / steps[steps < 1.5 * np.median(steps)].mean())
    standard = min(round(rate), round(rate) / 1.001, key=lambda each: abs(each - rate))
    return float(standard) if math.isclose(standard, rate, rel_tol=0.002) else rate


def _open_folder(folder: Path, span: tuple[float, float], fps: float) -> Video:
    files = frames_in(folder)
    times = np.arange(len(files)) / fps
    part = slice(*np.searchsorted(times, span))
    _check_part(times[part], span, len(files) / fps)
    first = _read_frame(files[part][0])
    read = partial(_read_frames, files[part], first.size)
    return Video(folder, first.size, times[part], fps, first.focal_mm, read)


def _read_frames(
    files: Sequence[Path], own_size: tuple[int, int], rows: Sequence[int], size: tuple[int, int]
) -> Iterator[Callable[[], Array]]:
    def convert(file: Path) -> Array:
        photo = _read_frame(file)
        if photo.size != own_size:
            raise BodycastError(f"{file.name} is not the size of {files[0].name}, as frames are.")
        return cv2.resize(photo.rgb, size, interpolation=cv2.INTER_AREA)

    return (partial(convert, files[row]) for row in rows)


def _read_frame(file: Path) -> Photo:
    try:
        return read_photo(file)
    except BodycastError as error:
        raise BodycastError(f"{file.name}: {error}") from error


def _check_part(times: Array, span: tuple[float, float], whole_seconds: float) -> None:
    if len(times) < 2:
        where = " between that start and end" if span[0] > 0 or span[1] < math.inf else ""
        where += f": it lasts {whole_seconds:.1f} seconds" if where and whole_seconds else ""
        raise BodycastError(f"The video has {'one frame' if len(times) else 'no frames'}{where}.")
    _check_length(times[-1] - times[0], len(times))


def _check_length(seconds: float, frames: int) -> None:
    if seconds > MAX_SECONDS + 1 or frames > MAX_FRAMES:
        raise BodycastError(
            f"The video is over the limit of {MAX_SECONDS // 60} minutes and {MAX_FRAMES:,} "
            "frames. Choose a part of it, by its start and end."
        )
