"""SSP-3D: 311 photos of athletes in tight clothes, with silhouettes and SMPL shapes."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.formats.numeric_file import read_numeric
from bodycast_core.records.result import Result

from ...photo import read_mask, read_photo
from ...photo.truth_files import read_truth
from ..figures import Figures
from .cases import TO_SMPL, Case, Downloads, read_vertex_map
from .metrics import body_iou, pve_t_sc, t_pose_vertices
from .pickles import MAX_BYTES, read_pickled

_GENDERS = {"m": "MALE", "f": "FEMALE"}
_SHAPE_COUNT = 10
_COLUMNS = {"fnames": (), "genders": (), "shapes": (_SHAPE_COUNT,), "bbox_centres": (2,)}


def cases(folder: Path, downloads: Downloads, model: BodyModel) -> list[Case]:
    labels = _read_labels(folder / "labels.npz")
    to_smpl = read_vertex_map(downloads.need("SMPL-X's model correspondences", *TO_SMPL), model)
    genders = labels["genders"].tolist()
    smpl = {gender: _read_smpl(downloads, gender, to_smpl.shape[0]) for gender in set(genders)}
    found = []
    for name, gender, shape, centre, side in zip(
        *(labels[key] for key in (*_COLUMNS, "bbox_whs")), strict=True
    ):
        photo, (template, basis) = folder / "images" / name, smpl[gender]
        score = partial(_score, photo, template + basis @ shape, to_smpl)
        box = np.tile(centre[::-1], 2) + side / 2 * np.array([-1, -1, 1, 1])  # the row comes first
        found.append(Case(str(name), photo, Path(f"{photo.stem}_keypoints.json"), score, box))
    return found


def _score(photo: Path, true: Array, to_smpl: sparse.csr_array, result: Result) -> Figures:
    silhouette = read_mask(photo.parents[1] / "silhouettes" / photo.name, read_photo(photo))
    vertices = to_smpl @ t_pose_vertices(result.model, result.params.shape)
    return {
        "pve_t_sc_mm": 1000 * pve_t_sc(vertices, true),
        "body_iou": body_iou(result, silhouette > 127),
    }


def _read_labels(path: Path) -> dict[str, Array]:
    if not path.is_file():
        raise BodycastError(f"{path.parent} is not SSP-3D: it needs labels.npz and images/.")
    labels = read_numeric(path, ("shapes", "bbox_centres", "bbox_whs"), MAX_BYTES)[0]
    texts = read_truth(path, ("fnames", "genders"))
    try:
        labels |= {key: each.astype(str) for key, each in texts.items()}
        count = len(labels["fnames"])
        labels["bbox_whs"] = labels["bbox_whs"].reshape(count)
        if any(labels[key].shape != (count, *each) for key, each in _COLUMNS.items()):
            raise ValueError("its arrays do not agree")
        if not set(labels["genders"]) <= set(_GENDERS):
            raise ValueError("a gender is not m or f")
    except (KeyError, ValueError, TypeError) as error:
        raise BodycastError(f"{path} is not SSP-3D's: {error.args[0]}.") from error
    return labels


def _read_smpl(downloads: Downloads, gender: str, vertex_count: int) -> tuple[Array, Array]:
    """The (V, 3) template and the (V, 3, 10) shape basis."""
    names = f"SMPL_{_GENDERS[gender]}.pkl", f"basicmodel_{gender}_lbs_*.pkl"
    path = downloads.need("SMPL's download", *names)
    arrays = read_pickled(path, "v_template", "shapedirs")
    template, basis = (arrays.get(key, np.zeros(0)) for key in ("v_template", "shapedirs"))
    basis = basis[..., :_SHAPE_COUNT]
    if (template.shape, basis.shape) != ((vertex_count, 3), (vertex_count, 3, _SHAPE_COUNT)):
        raise BodycastError(f"{path.name} is no SMPL model of {vertex_count:,} vertices.")
    return template, basis
