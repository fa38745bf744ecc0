"""The video of a request: one that it names, or one that came with it."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from bodycast_core.formats import wire
from bodycast_core.options import Footage
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import writing

from ..photo.video import Video, open_video


@contextmanager
def video_of(request: wire.Request, files: list[BinaryIO]) -> Iterator[Video]:
    footage = Footage(request.start, request.end, request.fps)
    with ExitStack() as stack:
        if request.video:
            path = Path(request.video)
        else:
            path = stack.enter_context(scratch_folder()) / "video"
            with writing(path), path.open("wb") as file, files[0]:
                shutil.copyfileobj(files[0], file)
        yield open_video(path, footage.start, footage.end, footage.fps)
