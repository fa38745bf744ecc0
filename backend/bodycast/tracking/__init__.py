"""From a video to one person's motion. Start reading at `tracker`."""

from .pins import pin_frame
from .tracker import track_video

__all__ = ["pin_frame", "track_video"]
