"""HBW's validation split: everyday photos of people whose bodies were scanned."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.formats.photo_files import SUFFIXES
from bodycast_core.formats.textfile import read_text
from bodycast_core.measurements import tape_girths
from bodycast_core.records.result import Result

from ...perception.openpose import MAX_BYTES
from ...photo import decode
from ...runtime.extras import needing_extra
from ..figures import Figures
from .cases import Case, Downloads, checked_vertices, read_vertex_map
from .metrics import body_iou, centred_distance, t_pose_vertices

_SOURCE = "SHAPY's utility files"
_GIRTHS = {"chest": "CW_p", "waist": "BW_p", "hips": "IW_p"}  # in SHAPY's definitions


@dataclass(frozen=True, eq=False)
class Tape:
    """SHAPY's measurements: a height between two landmarks, and level girths through three."""

    corners: Array  # (5, 3) vertices around the head's top, the left heel and each girth's place
    shares: Array  # (5, 3)
    edges: Array  # (2, E)

    def measure(self, vertices: Array) -> Array:
        """The height, chest, waist and hips of (V, 3) vertices in the T-pose."""
        heights = (vertices[self.corners, 1] * self.shares).sum(1)
        return np.append(heights[0] - heights[1], tape_girths(vertices, self.edges, heights[2:]))


def cases(folder: Path, downloads: Downloads, model: BodyModel) -> list[Case]:
    """List HBW's photos. As in SHAPY's loader, each one's OpenPose file must have one person."""
    photos = [
        path.relative_to(folder / "photos")
        for path in sorted(folder.glob("photos/val/*/*/[!.]*"))
        if path.suffix.lower() in SUFFIXES
    ]
    photos = [each for each in photos if _people(folder / "keypoints" / _json(folder, each)) == 1]
    if not photos:
        raise BodycastError(
            f"{folder} is not HBW: it needs photos/val/, keypoints/val/ and smplx/val/."
        )
    points = read_vertex_map(downloads.need(_SOURCE, "HD_SMPLX_from_SMPL.pkl"), model)
    tape = _read_tape(downloads, model)
    scores = {
        subject: partial(_score, _read_body(folder, subject, model), points, tape)
        for subject in {photo.parts[1] for photo in photos}
    }
    return [
        Case(each.as_posix(), folder / "photos" / each, _json(folder, each), scores[each.parts[1]])
        for each in photos
    ]


def _score(true: Array, points: sparse.csr_array, tape: Tape, result: Result) -> Figures:
    vertices = t_pose_vertices(result.model, result.params.shape)
    errors = 1000 * np.abs(tape.measure(vertices) - tape.measure(true))
    return dict(zip((f"{name}_mm" for name in ("height", *_GIRTHS)), errors, strict=True)) | {
        "p2p20k_mm": 1000 * centred_distance(points @ vertices, points @ true),
        "own_mask_iou": body_iou(result, decode(result.mask_png)[..., 0] > 127),
    }


def _json(folder: Path, photo: Path) -> Path:
    """A photo's keypoints, whose name may lack its spaces and brackets."""
    same = photo.with_suffix(".json")
    plain = same.with_name(same.name.translate(str.maketrans(" ", "_", "()")))
    return same if (folder / "keypoints" / same).exists() else plain


def _people(path: Path) -> int:
    try:
        return len(json.loads(read_text(path, MAX_BYTES))["people"]) if path.exists() else 0
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BodycastError(f"{path} is not OpenPose JSON.") from error


def _read_body(folder: Path, subject: str, model: BodyModel) -> Array:
    path = folder / "smplx" / "val" / f"{subject.split('_')[0]}.npy"
    try:
        vertices = np.lib.format.open_memmap(path, "r").astype(float)
    except (OSError, ValueError, TypeError) as error:
        raise BodycastError(f"{path} is missing, or holds no vertices.") from error
    return checked_vertices(np.asarray(vertices), model, path)


def _read_tape(downloads: Downloads, model: BodyModel) -> Tape:
    with needing_extra("benchmarks", "Scoring on HBW"):
        import yaml
    # The first name is spelt as SHAPY spells it.
    names = "measurement_defitions.yaml", "smplx_measurements.yaml"
    texts = [read_text(downloads.need(_SOURCE, name), MAX_BYTES) for name in names]
    try:
        definitions, landmarks = map(yaml.safe_load, texts)
        girths = (definitions[key][0] for key in _GIRTHS.values())
        places: list[Any] = [landmarks[name] for name in ("HeadTop", "HeelLeft", *girths)]
        corners = model.faces[[int(place["face_idx"]) for place in places]]
        shares = np.array([place["bc"] for place in places], float).reshape(corners.shape)
    except (yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        raise BodycastError(f"{' and '.join(names)} are not SHAPY's for this body.") from error
    return Tape(
        corners, shares, np.stack([model.faces.ravel(), np.roll(model.faces, 1, 1).ravel()])
    )
