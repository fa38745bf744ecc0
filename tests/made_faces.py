"""Face animation files, laid out as Live Link Face and Rhubarb Lip Sync write them."""

import itertools
import json

import numpy as np

from bodycast_core.body.expressions import ARKIT_SHAPES

HI = [(0.0, "X"), (0.05, "D"), (0.27, "C"), (0.31, "B"), (0.43, "X"), (0.47, "X")]
_ANGLES = [a + b for a in ("Head", "LeftEye", "RightEye") for b in ("Yaw", "Pitch", "Roll")]


def take_text(count, start=0, rate=60, step=1, **curves):
    """A take of so many rows, from a frame of the day. Curves are named as its columns are."""
    titles = [name[0].upper() + name[1:] for name in ARKIT_SHAPES] + _ANGLES
    columns = [np.broadcast_to(curves.get(title, 0.0), count) for title in titles]
    lines = [",".join(["Timecode", "BlendShapeCount", *titles])]
    for index, row in enumerate(zip(*columns, strict=True)):
        seconds, frame = divmod(start + step * index, rate)
        time = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frame:02}"
        lines.append(",".join([f"{time}.867", "61", *(f"{value:.10f}" for value in row)]))
    return "\n".join(lines) + "\n"


def cues_text(cues, layout="tsv"):
    """Cues, each a start and a letter. The last only marks the end."""
    spans = [(a, b, shape) for (a, shape), (b, _) in itertools.pairwise(cues)]
    if layout == "json":
        entries = [{"start": a, "end": b, "value": shape} for a, b, shape in spans]
        return json.dumps(
            {"metadata": {"soundFile": "C:\\hé.wav"}, "mouthCues": entries}, indent=2
        )
    if layout == "xml":
        lines = [f'<mouthCue start="{a:.2f}" end="{b:.2f}">{s}</mouthCue>' for a, b, s in spans]
        head = '<?xml version="1.0" encoding="utf-8"?>\n<rhubarbResult><mouthCues>'
        return "\n".join([head, *lines, "</mouthCues></rhubarbResult>\n"])
    return "".join(f"{start:.2f}\t{shape}\n" for start, shape in cues)
