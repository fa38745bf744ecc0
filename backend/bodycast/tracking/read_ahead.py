"""Decoding a video's frames in a thread of their own, a few ahead of their use."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor

from ..photo.video import Frame
from .patches import Pyramid


def read_ahead(
    frames: Iterator[Frame], count: int, reader: Executor
) -> Iterator[tuple[Pyramid, Iterator[Pyramid]]]:
    """Give each frame with up to `count` that follow it. `reader` must have a single thread."""

    def read() -> Pyramid | None:
        frame = next(frames, None)
        return Pyramid(frame.rgb) if frame else None

    ahead = deque(reader.submit(read) for _ in range(count))
    while pyramid := ahead.popleft().result():
        ahead.append(reader.submit(read))
        yield pyramid, filter(None, (each.result() for each in tuple(ahead)))
