"""What the three sets have in common: their cases, and the user's licensed files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.records.result import Result

from ..figures import Figures
from .pickles import read_pickled

TO_SMPL = "smplx2smpl_deftrafo_setup.pkl", "smplx2smpl.pkl"


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    photo: Path
    keypoints: Path  # its OpenPose file, within the folder of `--keypoints`
    score: Callable[[Result], Figures]
    box: Array | None = None  # left, top, right and bottom of the person meant, among several


@dataclass(frozen=True)
class Downloads:
    """Folders in which the user unpacked what the metrics need."""

    folders: Sequence[Path]

    def find(self, *names: str) -> Path | None:
        """The first file with one of these names, at any depth and in any case. * is any text."""
        pattern = "|".join(re.escape(name).replace(r"\*", ".*") for name in names)
        files = (path for folder in self.folders for path in sorted(folder.rglob("*")))
        return next((path for path in files if re.fullmatch(pattern, path.name, re.I)), None)

    def need(self, source: str, *names: str) -> Path:
        if (path := self.find(*names)) is None:
            raise BodycastError(
                f"This benchmark needs {' or '.join(names)}, from {source}. "
                "Give the folder that has it with --files."
            )
        return path


def read_vertex_map(path: Path, model: BodyModel) -> sparse.csr_array:
    """(N, V): other points as mixes of the model's vertices."""
    count = len(model.template)
    for key, matrix in read_pickled(path, "mtx", "matrix", "").items():
        # The second half of a deformation transfer's columns is for the normals.
        if matrix.shape[1:] == (2 * count if key == "mtx" else count,):
            return sparse.csr_array(matrix[:, :count])
    raise BodycastError(f"{path.name} holds no map from the body model's {count:,} vertices.")


def checked_vertices(vertices: Array, model: BodyModel, path: Path) -> Array:
    if vertices.shape != model.template.shape or not (abs(vertices) < 100).all():
        raise BodycastError(
            f"{path.name} is not the body model's {len(model.template):,} vertices, in metres."
        )
    return vertices.astype(float)
