"""The video behind its camera's view, in step with the keys."""

import math
from pathlib import Path

import bpy
from bpy.types import Context, Object

from bodycast_core.errors import BodycastError
from bodycast_core.formats.video_files import frames_in

from ..scene import cameras
from ..ui import viewport
from .record import VideoRecord

_ALPHA_OVER_PERSON = 0.5
_TURNS_VIDEOS = (4, 4)  # the first Blender that heeds a phone's rotation


def show_video(record: VideoRecord, video: Path) -> list[str]:
    """Make the video its camera's background. Gives any warnings."""
    track, camera, is_folder = record.track, record.camera, video.is_dir()
    assert camera is not None
    try:
        clip = bpy.data.movieclips.load(str(frames_in(video)[0] if is_folder else video))
    except (RuntimeError, BodycastError):
        return [f"Blender cannot open '{video.name}', so it is not shown behind the person."]
    # Blender shows one of a video's frames for each of the scene's, whatever their rates.
    rate, first = track.fps if is_folder else clip.fps, record.fields["first_frame"]
    pace, skipped = rate / record.fields["fps"], float(track.times[0]) * rate
    clip.frame_start, clip.frame_offset = first, round(skipped)
    if not math.isclose(pace, 1, rel_tol=1e-5):
        elapsed = f"(frame - {first})"
        wanted = f"round({elapsed} * {pace:.7f} + {skipped:.3f})"
        clip.driver_add("frame_offset").driver.expression = f"{wanted} - {elapsed}"
    camera.data.show_background_images = True
    for depth, alpha in (("BACK", 1), ("FRONT", _ALPHA_OVER_PERSON)):
        background = camera.data.background_images.new()
        background.source, background.clip = "MOVIE_CLIP", clip
        background.display_depth, background.alpha = depth, alpha
    show_in_front(camera, False)
    (width, height), shown = track.camera.image_size, clip.size
    if bpy.app.version < _TURNS_VIDEOS and (width > height) != (shown[0] > shown[1]):
        return ["This Blender shows a phone's upright video on its side. 4.4 and later turn it."]
    return []


def view_over_video(context: Context, camera: Object) -> None:
    cameras.look_through(context.scene, camera)
    if view := viewport.own_view(context) or viewport.largest_view(context.window):
        viewport.enter_camera(view)


def show_in_front(camera: Object, in_front: bool) -> None:
    """Let the video show through the person, who would hide what a pin belongs on."""
    for background in (each for each in camera.data.background_images if each.clip):
        if background.display_depth == "FRONT":
            background.show_background_image = in_front
