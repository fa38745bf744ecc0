"""An avatar that can speak, and files as Live Link Face and Rhubarb Lip Sync write them."""

import itertools
import json
from dataclasses import replace

import numpy as np

from bodycast.avatars.head.face_rig import rig_face
from bodycast.avatars.template.joining import joined_model
from bodycast.photo import encode_png
from bodycast_core.body.expressions import ARKIT_SHAPES
from bodycast_core.body.open_body import landmark_vertices
from bodycast_core.records.avatar import Avatar, Part
from bodycast_core.records.parsing import Label

HI = [(0.0, "X"), (0.05, "D"), (0.27, "C"), (0.31, "B"), (0.43, "X"), (0.47, "X")]
_ANGLES = [a + b for a in ("Head", "LeftEye", "RightEye") for b in ("Yaw", "Pitch", "Roll")]


def with_face_rig(result):
    """The result with a plain grey avatar that has teeth, a tongue, lashes and visemes."""
    body, meshes = rig_face(result.model, result.params.shape, landmark_vertices())
    every = [body, *meshes]
    uv_starts = np.cumsum([0, *(len(each.uv) for each in every)])
    uv_faces = np.vstack([m.uv_faces + start for m, start in zip(every, uv_starts, strict=False)])
    uv = np.vstack([each.uv for each in every])
    model = joined_model(body, result.params.shape, meshes, uv, uv_faces)
    ends = itertools.pairwise(np.cumsum([0, *(len(each.faces) for each in every)]).tolist())
    names = ["body", *(each.name for each in meshes)]
    parts = tuple(Part(n, Label.SKIN, range(*own)) for n, own in zip(names, ends, strict=True))
    albedo = encode_png(np.full((8, 8, 3), 150, np.uint8))
    return replace(result, avatar=Avatar(model, result.params, albedo, parts=parts))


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
