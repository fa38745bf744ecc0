"""Small videos, written as cameras write them."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image


def numbered_frames(count, size=(128, 96)):
    """Frames that `number_of` reads. The top left corner is red, and the top right one green."""
    frames = np.zeros((count, size[1], size[0], 3), np.uint8)
    for number, frame in enumerate(frames):
        for bit, column in enumerate(np.array_split(frame[size[1] // 2 :], 8, axis=1)):
            column[:] = 255 * (number >> bit & 1)
    frames[:, :32, :32, 0] = frames[:, :32, -32:, 1] = 255
    return frames


def number_of(rgb):
    columns = np.array_split(rgb[rgb.shape[0] * 3 // 4], 8)
    return sum(int(column.mean() > 127) << bit for bit, column in enumerate(columns))


def write_video(
    path, frames, codec="libx264", *, fps=30, times=None, display=None, muxer=None, **settings
):
    """`display` is the arguments of a rotation, and `settings` are attributes of the codec."""
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, fps)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.gop_size = 20
        if codec == "libx265":
            stream.codec_context.options = {"x265-params": "log-level=none", "preset": "ultrafast"}
        unit = Fraction(1, fps if times is None else 600)
        stream.codec_context.time_base = unit
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if display:
            stream.set_display_rotation(*display)
        matrix = "bt2020" if settings.get("colorspace") == 9 else None
        for number, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb))
            frame = frame.reformat(
                format=stream.codec_context.pix_fmt, dst_colorspace=matrix, dst_color_range=1
            )
            frame.pts = number if times is None else round(times[number] / unit)
            frame.time_base = unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_standing(path, photo, count=10, fps=10):
    """A video in which a photo's person stands still."""
    with Image.open(photo) as image:
        rgb = np.array(
            image.convert("RGB").resize((384, round(192 * image.height / image.width) * 2))
        )
    return write_video(path, [rgb] * count, fps=fps)
