"""EHF: one person in 100 poses, each with SMPL-X aligned to a scan."""

from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.records.result import Result

from ...geometry.raster import rasterize_mesh
from ..figures import Figures, aligned_distance
from .cases import TO_SMPL, Case, Downloads, checked_vertices, read_vertex_map
from .metrics import body_iou

# The one camera of all the frames, from the set's EHF_camera.txt. Pixel centres are moved to 0.5.
INTRINSICS = np.array([[1498.22426237, 0, 790.763706], [0, 1498.22426237, 579.40334], [0, 0, 1]])
ROTATION = rotvecs_to_matrices(np.array([-2.98747896, 0.01172457, -0.05704687]))
TRANSLATION = np.array([-0.03609917, 0.43416458, 2.37101226])


def cases(folder: Path, downloads: Downloads, model: BodyModel) -> list[Case]:
    frames = [path.name.removesuffix("_align.ply") for path in folder.glob("[0-9]*_align.ply")]
    if not frames:
        raise BodycastError(f"{folder} is not EHF: it needs 01_img.png, 01_align.ply and so on.")
    found = downloads.find(*TO_SMPL)
    to_smpl = read_vertex_map(found, model) if found else None
    return [
        Case(
            frame,
            _photo(folder, frame),
            Path(f"{frame}_2Djnt.json"),
            partial(_score, folder / f"{frame}_align.ply", to_smpl),
        )
        for frame in sorted(frames, key=lambda frame: (len(frame), frame))
    ]


def _photo(folder: Path, frame: str) -> Path:
    png = folder / f"{frame}_img.png"
    return png if png.exists() else png.with_suffix(".jpg")


def _score(alignment: Path, to_smpl: sparse.csr_array | None, result: Result) -> Figures:
    true = checked_vertices(_read_vertices(alignment), result.model, alignment)
    vertices, true = result.vertices_camera, true @ ROTATION.T + TRANSLATION
    figures = {"pa_v2v_x_mm": 1000 * aligned_distance(vertices, true)}
    if to_smpl is not None:
        figures["pa_v2v_mm"] = 1000 * aligned_distance(to_smpl @ vertices, to_smpl @ true)
    silhouette = rasterize_mesh(
        true, result.model.faces, INTRINSICS, result.camera.image_size
    ).covered
    return figures | {"body_iou": body_iou(result, silhouette)}


def _read_vertices(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            mesh = trimesh.exchange.ply.load_ply(file, fix_texture=False, skip_materials=True)
        return np.asarray(mesh["vertices"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise BodycastError(f"{path} cannot be read as a PLY mesh.") from error
