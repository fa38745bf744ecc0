"""The options that choose a part of a clip or of a video, and its rate."""

from dataclasses import dataclass

from ..errors import BodycastError
from .table import check_options, option_field, table_of

FOLDER_FPS = 30.0  # of a folder of frames, unless the user says
_FPS_RANGE = (1, 240)


# fmt: off
@dataclass(frozen=True)
class Playback:
    """Which part of a clip is played, and how. It is checked when it is made."""

    start: float = option_field(
        0.0, float, "Start", "Trim the clip before this time, in seconds", (0, 86400), "seconds")
    end: float | None = option_field(
        None, float, "End", "Trim the clip after this time", (0, 86400), "seconds")
    loop: int = option_field(
        0, int, "Loop", "Blend the clip's end into its start, and play it so many times",
        (0, 10000), "times")
    in_place: bool = option_field(
        False, bool, "In Place", "Stay on the spot, as on a treadmill or in a game")
    adapt: bool = option_field(
        True, bool, "Adapt to Body",
        "Bend the legs so that feet stay planted, and swing arms clear of wide hips")
    # fmt: on

    def __post_init__(self) -> None:
        check_options(self)
        if self.end is not None and self.end < self.start:
            raise BodycastError("A clip's end must not come before its start.")


# fmt: off
@dataclass(frozen=True)
class Footage:
    """Which part of a video is read. It is checked when it is made."""

    start: float = option_field(
        0.0, float, "Start", "Begin at this time of a video", (0, 86400), "seconds")
    end: float | None = option_field(
        None, float, "End", "Stop at this time of a video", (0, 86400), "seconds")
    fps: float = option_field(
        FOLDER_FPS, float, "Frame Rate", "The rate of a folder of frames; a video has its own",
        _FPS_RANGE, "fps")
    # fmt: on

    def __post_init__(self) -> None:
        check_options(self)
        if self.end is not None and self.end <= self.start:
            raise BodycastError("A video's end must come after its start.")


PLAYBACK_OPTIONS, FOOTAGE_OPTIONS = table_of(Playback), table_of(Footage)


def check_fps(fps: float) -> None:
    if not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise BodycastError("The frame rate must be between {} and {}.".format(*_FPS_RANGE))
