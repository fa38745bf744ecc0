"""The user's licensed SMPL-X file as a `BodyModel`. Pickles are never read."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from .arrays import Array
from .body.hands import relaxed_hands
from .body.model import BodyModel
from .body.skeleton import JOINT_COUNT, PARENTS
from .errors import BodycastError
from .formats.numeric_file import has_shape, read_numeric
from .options import GENDERS, check_gender
from .registration import open_uvs_on

MAX_BYTES = 600 * 10**6  # unpacked; the largest release holds about 230 MB
MAX_VERTICES = 50_000
SEARCH_DEPTH, SEARCH_ENTRIES = 3, 20_000

_SHAPE_COUNT_BY_COLUMNS = {20: 10, 400: 300}
_OTHER_MODELS = {5: "FLAME", 16: "MANO", 24: "SMPL", 52: "SMPL-H", 75: "SUPR"}
# A letter is a length on which the arrays must agree.
_NEEDED: dict[str, tuple[int | str, ...]] = {
    "v_template": ("V", 3),
    "f": ("F", 3),
    "shapedirs": ("V", 3, "C"),
    "posedirs": ("V", 3, 486),
    "J_regressor": (JOINT_COUNT, "V"),
    "weights": ("V", JOINT_COUNT),
}
_OPTIONAL: dict[str, tuple[int | str, ...]] = {
    "vt": ("T", 2),
    "ft": ("F", 3),
    "hands_meanl": (45,),
    "hands_meanr": (45,),
    "lmk_faces_idx": (51,),
    "lmk_bary_coords": (51, 3),
}
_INDEXES = {"f": "V", "ft": "T", "lmk_faces_idx": "F"}
_USE_NPZ = "pickles can run code, so use the .npz file from the same download"


def load_smplx(path: Path | str, gender: str = "neutral") -> BodyModel:
    """Load a model file, or this gender's from a folder. A file's name overrules `gender`."""
    check_gender(gender)
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
    try:
        file = _find_in_folder(path, gender) if path.is_dir() else path
        status = file.stat()
    except OSError as error:
        raise BodycastError(f"Cannot read the body model {path}: {error.strerror}.") from error
    if file.suffix.lower() == ".pkl":
        raise BodycastError(f"{file.name} is a pickle; {_USE_NPZ}.")
    file = file.absolute()
    return _load(file, _stated_gender(file) or gender, (status.st_mtime_ns, status.st_size))


def _stated_gender(file: Path) -> str | None:
    """Read the gender from a path, as in SMPLX_FEMALE.npz and female/model.npz."""
    in_name = re.search("|".join(GENDERS), file.stem.lower())
    folder = file.parent.name.lower()
    return in_name[0] if in_name else folder if folder in GENDERS else None


def _entries(folder: Path) -> Iterator[Path]:
    """Everything near the top of a folder, shallowest first."""
    level = [folder]
    for _ in range(SEARCH_DEPTH + 1):
        parents, level = level, []
        for parent in parents:
            with suppress(PermissionError), os.scandir(parent) as entries:
                for entry in entries:
                    yield Path(entry)
                    if not entry.name.startswith(".") and entry.is_dir():
                        level.append(Path(entry))


def _find_in_folder(folder: Path, gender: str) -> Path:
    models = [
        entry.absolute()
        for entry in islice(_entries(folder), SEARCH_ENTRIES)
        if re.fullmatch(r"(smpl.*|model)\.(npz|pkl)", entry.name.lower())
    ]
    archives = [file for file in models if file.suffix.lower() == ".npz"]
    fitting = [file for file in archives if _stated_gender(file) == gender]
    fitting = fitting or [
        file for file in archives if file.stem.lower() == "model" and not _stated_gender(file)
    ]
    if fitting:  # SMPL-H's and DMPL's files often lie beside SMPL-X's, under the same names
        return min(fitting, key=lambda file: (not _is_named_smplx(file), len(file.parts), file))
    if others := sorted({stated for file in archives if (stated := _stated_gender(file))}):
        raise BodycastError(
            f"{folder} has no {gender} SMPL-X model. Set the gender to {' or '.join(others)}."
        )
    if len(models) > len(archives):
        raise BodycastError(f"{folder} has only .pkl models; {_USE_NPZ}.")
    raise BodycastError(
        f"{folder} has no SMPLX_{gender.upper()}.npz or {gender}/model.npz in it, "
        f"down to {SEARCH_DEPTH} folders deep."
    )


def _is_named_smplx(file: Path) -> bool:
    """Whether the last model family that the path names is SMPL-X."""
    families = re.findall(r"smpl[-_]?x|smpl|dmpl|mano", str(file).lower())
    return bool(families) and families[-1].endswith("x")


@lru_cache(maxsize=len(GENDERS))
def _load(file: Path, gender: str, _version: tuple[int, int]) -> BodyModel:
    _check_family(file)
    arrays, _ = read_numeric(file, [*_NEEDED, *_OPTIONAL], MAX_BYTES)
    if "vt" not in arrays or "ft" not in arrays:
        arrays.pop("ft", None)
    _check_arrays(arrays, file.name)
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    model = _model_of(arrays, gender, digest)
    if "ft" in arrays:
        uv, uv_faces = arrays["vt"], arrays["ft"]
    else:
        uv, uv_faces = open_uvs_on(model)
    return replace(model, uv=uv.astype(np.float32), uv_faces=uv_faces.astype(np.int32))


def _check_family(file: Path) -> None:
    """Name what a wrong file is, before anything large is read."""
    arrays, keys = read_numeric(file, ["kintree_table"], MAX_BYTES)
    if keys & {"poses", "pose_body", "body_pose"}:
        raise BodycastError(f"{file.name} is a motion or pose file, not an SMPL-X model.")
    if any(key.lower().endswith((".npz", ".pkl")) for key in keys):
        raise BodycastError(f"{file.name} is an archive: unpack it and choose its folder.")
    if missing := [key for key in (*_NEEDED, "kintree_table") if key not in keys]:
        raise BodycastError(f"{file.name} is not an SMPL-X model: it lacks {', '.join(missing)}.")
    tree = np.atleast_2d(arrays["kintree_table"])
    if family := _OTHER_MODELS.get(tree.shape[1]):
        raise BodycastError(
            f"{file.name} is {family}, with {tree.shape[1]} joints. Use SMPL-X, which has 55."
        )
    if tree.shape != (2, JOINT_COUNT) or tuple(tree[0, 1:]) != PARENTS[1:]:
        raise BodycastError(f"{file.name} does not have SMPL-X's skeleton of 55 joints.")


def _check_arrays(arrays: dict[str, Array], name: str) -> None:
    lengths: dict[str, int] = {}
    for key, layout in (_NEEDED | _OPTIONAL).items():
        if key not in arrays:
            continue
        shape = arrays[key].shape
        if not has_shape(arrays[key], layout, lengths) or 0 in shape:
            raise BodycastError(f"{name} is damaged: '{key}' has the shape {shape}.")
        if (
            key in _INDEXES
            and not 0 <= arrays[key].min() <= arrays[key].max() < lengths[_INDEXES[key]]
        ):
            raise BodycastError(f"{name} is damaged: '{key}' points outside the mesh.")
    if lengths["V"] > MAX_VERTICES:
        raise BodycastError(
            f"{name} has {lengths['V']:,} vertices; the limit is {MAX_VERTICES:,}."
        )
    if lengths["C"] not in _SHAPE_COUNT_BY_COLUMNS:
        raise BodycastError(f"{name} has {lengths['C']} shape columns; SMPL-X has 20 or 400.")
    if not np.allclose(arrays["weights"].sum(1), 1, atol=0.01):
        raise BodycastError(f"{name} is damaged: its skinning weights do not sum to one.")
    if not 1 < np.ptp(arrays["v_template"][:, 1]) < 2.5:
        raise BodycastError(f"{name} is not a Y-up adult in metres, as SMPL-X is.")


def _model_of(arrays: dict[str, Array], gender: str, digest: str) -> BodyModel:
    """The model, still without UVs."""

    def components_first(key: str) -> Array:
        return np.ascontiguousarray(arrays[key].transpose(2, 0, 1), np.float32)

    template, faces = arrays["v_template"].astype(np.float32), arrays["f"].astype(np.int32)
    regressor, basis = arrays["J_regressor"].astype(np.float32), components_first("shapedirs")
    used = regressor.any(0)
    joint_basis = regressor[:, used] @ basis[:, used]
    shape_count = _SHAPE_COUNT_BY_COLUMNS[len(basis)]
    hands, landmarks = relaxed_hands(), np.zeros((0, 3))
    if "hands_meanl" in arrays and "hands_meanr" in arrays:
        hands = np.concatenate([arrays["hands_meanl"], arrays["hands_meanr"]]).reshape(30, 3)
    if "lmk_faces_idx" in arrays and "lmk_bary_coords" in arrays:
        corners = template[faces[arrays["lmk_faces_idx"].astype(int)]]
        landmarks = np.einsum("nc,ncd->nd", arrays["lmk_bary_coords"], corners)
    return BodyModel(
        kind="smplx",
        gender=gender,
        digest=digest,
        template=template,
        faces=faces,
        shape_basis=basis[:shape_count],
        expression_basis=basis[shape_count:],
        expression_names=tuple(f"Exp{number:03}" for number in range(len(basis) - shape_count)),
        expression_range=(-3.0, 3.0),
        corrective_basis=components_first("posedirs"),
        joint_template=(arrays["J_regressor"] @ arrays["v_template"]).astype(np.float32),
        joint_shape_basis=joint_basis[:shape_count],
        joint_expression_basis=joint_basis[shape_count:],
        weights=arrays["weights"].astype(np.float32),
        bind_rotations=np.tile(np.eye(3, dtype=np.float32), (JOINT_COUNT, 1, 1)),
        uv=np.zeros((0, 2), np.float32),
        uv_faces=faces[:0],
        relaxed_hands=hands.astype(np.float32),
        face_landmarks=landmarks.astype(np.float32),
    )
