"""result.npz: the public arrays, and what rebuilds a `Result`. See docs/reference/formats.md."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .arrays import Array
from .body.model import BodyModel, BodyParams, blend
from .body.skeleton import JOINT_COUNT
from .errors import BodycastError
from .formats.numeric_file import NPZ_DAMAGE, is_moderate, unpacked_bytes
from .geometry.camera import Camera, transform
from .measurements import ROW, Measurements
from .records.avatar import Avatar, Part
from .records.parsing import KINDS, LENGTHS, Label, Outfit
from .records.result import Result
from .records.scan import PICTURES, Scan, ScanMesh

FORMAT_VERSION = 1
FILE_NAME = "result.npz"  # in a photo's output folder
MAX_BYTES = 512 * 2**20  # of the unpacked arrays

# Each stored array's type and shape. A letter is a length on which the arrays must agree.
_Layout = dict[str, tuple[type, tuple[int | str, ...]]]
_MODEL: _Layout = {
    "kind": (np.str_, ()),
    "gender": (np.str_, ()),
    "digest": (np.str_, ()),
    "template": (np.float32, ("V", 3)),
    "faces": (np.int32, ("F", 3)),
    "expression_names": (np.str_, ("E",)),
    "expression_range": (np.float64, (2,)),
    "joint_template": (np.float32, (JOINT_COUNT, 3)),
    "joint_shape_basis": (np.float32, ("S", JOINT_COUNT, 3)),
    "joint_expression_basis": (np.float32, ("E", JOINT_COUNT, 3)),
    "bind_rotations": (np.float32, (JOINT_COUNT, 3, 3)),
    "uv": (np.float32, ("T", 2)),
    "uv_faces": (np.int32, ("F", 3)),
    "relaxed_hands": (np.float32, (30, 3)),
}
_BASES = {"shape_basis": "S", "expression_basis": "E", "corrective_basis": "C"}
_PARAMS: _Layout = {
    "pose_rotvecs": (np.float64, (JOINT_COUNT, 3)),
    "shape": (np.float64, ("s",)),
    "expression": (np.float64, ("e",)),
    "translation": (np.float64, (3,)),
}
_CAMERA: _Layout = {
    "intrinsics": (np.float64, (3, 3)),
    "image_size": (np.int32, (2,)),
    "camera_from_world": (np.float64, (4, 4)),
}
_MEASUREMENTS: _Layout = {field.name: (np.float64, ()) for field in fields(Measurements)}
_RESULT: _Layout = {
    "name": (np.str_, ()),
    "focal_source": (np.str_, ()),
    "scale_is_guess": (np.bool_, ()),
    "keypoints": (np.float64, (17, 2)),
    "people_boxes": (np.float64, ("people", 4)),
    "person": (np.int32, ()),
    "found_keypoints": (np.float64, ("found", 3)),
    "warnings": (np.str_, ("warnings",)),
}
_GUESSES: _Layout = {"guessed_sizes": (np.str_, ("guessed",))}  # format 1 may lack it
_TUPLES = ("expression_names", "expression_range", "image_size", "warnings", "guessed_sizes")
_PICTURES = ("photo_jpeg", "mask_png", "completed_png", "parsing_png")
_AVATAR_PICTURES = ("albedo_png", "normal_png", "roughness_png")
_PARTS: _Layout = {
    "name": (np.str_, ("P",)),
    "label": (np.uint8, ("P",)),
    "kind": (np.str_, ("P",)),
    "roughness": (np.float64, ("P",)),
    "sheen": (np.float64, ("P",)),
}
_FINISHES: _Layout = {  # a file may lack them
    "specular": (np.float64, ("P",)),
    "subsurface": (np.float64, ("P",)),
    "cards": (np.int32, ("P",)),
}
_SHARES = ("roughness", "sheen", "specular", "subsurface")
_MOST_PARTS = 64
_SCAN: _Layout = {
    "depth_front": (np.float32, ("rows", "columns")),
    "depth_back": (np.float32, ("rows", "columns")),
}
_SCAN_PICTURES = tuple(f"{name}_png" for name in PICTURES)
_SCAN_MESH: _Layout = {
    "faces": (np.int32, ("scan F", 3)),
    "uv": (np.float32, ("scan V", 2)),
    "uv_faces": (np.int32, ("scan F", 3)),
}
_LARGEST_STEP = np.iinfo(np.int16).max
_COMPACT_STEP_METRES = 1e-4


def write_result(result: Result, file: Path | BinaryIO, deflate: Callable | None = None) -> None:
    """Write the archive: plainly, or at a third of the size, given a `zlib.compressobj`.

    Its shape bases then have steps of 0.1 mm. The person's own shape stays exact.
    """
    least_step = _COMPACT_STEP_METRES if deflate else 0
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "body_vertices": result.vertices_camera.astype(np.float32),
        "body_faces": result.model.faces,
        "joints": result.joints_camera.astype(np.float32),
        **_arrays_of(result, _RESULT | _GUESSES),
        **_arrays_of(result.params, _PARAMS),
        **_arrays_of(result.camera, _CAMERA),
        **_arrays_of(result.measurements, _MEASUREMENTS),
        **_model_arrays(result.model, result.params.shape, least_step, "model_"),
        **_pictures_of(result, _PICTURES),
        **{f"outfit_{name}": value for name, value in result.outfit.items()},
    }
    if result.avatar is not None:
        arrays |= _avatar_arrays(result.avatar, result.camera, least_step)
    if result.scan is not None:
        arrays |= _scan_arrays(result.scan)
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            archive.compression = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
            with archive.open(f"{key}.npy", "w") as member:
                if deflate:  # zipfile has no public way to take a faster library
                    vars(member)["_compressor"] = deflate(wbits=-zlib.MAX_WBITS)
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def file_at(path: Path) -> Path:
    """A folder stands for its result."""
    return path / FILE_NAME if path.is_dir() else path


def read_result(file: Path | BinaryIO) -> Result:
    """Rebuild a result. Every shape, index and number is checked, so it is safe to build on."""
    with _open(file_at(file) if isinstance(file, Path) else file) as archive:
        model, params = _read_body(archive)
        camera = Camera(**archive.record(_CAMERA))
        if min(*camera.image_size, *camera.intrinsics.diagonal()) <= 0:
            raise ValueError("its camera is impossible")
        if abs(np.linalg.det(camera.camera_from_world) - 1) > 1e-3:
            raise ValueError("its camera is not rigid")
        guesses = archive.record(_GUESSES) if archive.has("guessed_sizes") else {}
        if not {*guesses.get("guessed_sizes", ())} <= {*ROW}:
            raise ValueError("guessed_sizes names no measurement")
        return Result(
            model=model,
            params=params,
            camera=camera,
            measurements=Measurements(**archive.record(_MEASUREMENTS)),
            completed_png=archive.optional_picture("completed_png"),
            parsing_png=archive.optional_picture("parsing_png"),
            outfit=_read_outfit(archive.section("outfit_")),
            photo_jpeg=archive.picture("photo_jpeg"),
            mask_png=archive.picture("mask_png"),
            avatar=_read_avatar(archive) if archive.has("avatar_vertices") else None,
            scan=_read_scan(archive) if archive.has("scan_vertices") else None,
            **archive.record(_RESULT),
            **guesses,
        )


def _arrays_of(record: object, layout: _Layout, prefix: str = "") -> dict[str, Array]:
    return {
        prefix + name: np.asarray(getattr(record, name), dtype)
        for name, (dtype, _) in layout.items()
    }


def _pictures_of(record: object, names: tuple[str, ...], prefix: str = "") -> dict[str, Array]:
    return {
        prefix + name: np.frombuffer(picture, np.uint8)
        for name in names
        if (picture := getattr(record, name)) is not None
    }


def _model_arrays(
    model: BodyModel, shape: Array, least_step: float, prefix: str
) -> dict[str, Array]:
    weighted = np.flatnonzero(model.weights).astype(np.int32)
    arrays = _arrays_of(model, _MODEL, prefix) | {
        f"{prefix}weights_indices": weighted,
        f"{prefix}weights": model.weights.take(weighted),
    }
    for name in _BASES:
        step = least_step * (name == "shape_basis")
        arrays |= _pack_basis(prefix + name, getattr(model, name), step)
    if least_step:  # the template makes up for what the rounding takes from this shape
        key = f"{prefix}shape_basis"
        template: Array = model.template + blend(shape, model.shape_basis)
        steps = shape * arrays[f"{key}_steps"][: len(shape)]
        template[arrays[f"{key}_vertices"]] -= blend(steps, arrays[key].astype(np.float32))
        arrays[f"{prefix}template"] = template.astype(np.float32)
    return arrays


def _avatar_arrays(avatar: Avatar, camera: Camera, least_step: float) -> dict[str, Array]:
    vertices_camera = transform(camera.camera_from_world, avatar.body.vertices)
    return {
        "avatar_vertices": vertices_camera.astype(np.float32),
        "avatar_faces": avatar.model.faces,
        "avatar_face_classes": avatar.face_classes,
        **_part_arrays(avatar.parts),
        **_model_arrays(avatar.model, avatar.params.shape, least_step, "avatar_model_"),
        **_arrays_of(avatar.params, _PARAMS, "avatar_"),
        **_pictures_of(avatar, _AVATAR_PICTURES, "avatar_"),
    }


def _part_arrays(parts: tuple[Part, ...]) -> dict[str, Array]:
    hiders = np.repeat(np.arange(len(parts)), [len(part.hides) for part in parts])
    hidden = np.concatenate([hiders[:0], *(part.hides for part in parts)])
    return {
        **{
            f"avatar_part_{name}": np.array([getattr(part, name) for part in parts], dtype)
            for name, (dtype, _) in (_PARTS | _FINISHES).items()
        },
        "avatar_part_face_count": np.array([len(part.faces) for part in parts], np.int32),
        "avatar_part_hides": np.column_stack([hiders, hidden]).astype(np.int32),
    }


def _scan_arrays(scan: Scan) -> dict[str, Array]:
    return {
        **_arrays_of(scan, _SCAN),
        **_pictures_of(scan, _SCAN_PICTURES),
        "scan_vertices": np.asarray(scan.mesh.vertices_camera, np.float32),
        **_arrays_of(scan.mesh, _SCAN_MESH, "scan_"),
        "scan_texture_png": np.frombuffer(scan.mesh.texture_png, np.uint8),
    }


def _pack_basis(key: str, basis: Array, least_step: float) -> dict[str, Array]:
    """A (K, V, 3) basis as 16-bit steps of each component's own size, on the vertices it moves.

    That is as small as float16 and far more exact: a component of 10 cm is off by 0.002 mm.
    """
    moved = np.flatnonzero(basis.any(0).any(1)).astype(np.int32)
    offsets = basis.take(moved, 1)
    extents = np.maximum(offsets.max((1, 2), initial=1e-9), -offsets.min((1, 2), initial=0))
    steps = (extents / _LARGEST_STEP).clip(least_step).astype(np.float32)
    offsets /= steps[:, None, None]
    counts = np.rint(offsets, out=offsets).astype(np.int16)
    return {key: counts, f"{key}_steps": steps, f"{key}_vertices": moved}


class _Archive:
    """Reads arrays of a stated type and shape, and raises ValueError on any other."""

    def __init__(self, arrays: Mapping[str, Array], prefix: str = "") -> None:
        self._arrays = arrays
        self._prefix = prefix
        self.lengths: dict[str, int] = {}

    def section(self, prefix: str) -> "_Archive":
        """The arrays whose keys start so, with lengths of their own."""
        return _Archive(self._arrays, prefix)

    def has(self, key: str) -> bool:
        return self._prefix + key in self._arrays

    def array(self, key: str, dtype: type, shape: tuple[int | str, ...]) -> Array:
        key = self._prefix + key
        if key not in self._arrays:
            raise ValueError(f"it lacks {key}")
        array = np.asarray(self._arrays[key])
        expected = tuple(
            self.lengths.setdefault(wanted, found) if isinstance(wanted, str) else wanted
            for wanted, found in zip(shape, array.shape, strict=False)
        )
        if array.dtype.kind != np.dtype(dtype).kind:
            raise ValueError(f"{key} has the wrong type")
        if array.ndim != len(shape) or array.shape != expected:
            raise ValueError(f"{key} has the wrong shape")
        if array.dtype.kind == "f" and not is_moderate(array):
            raise ValueError(f"{key} is vast or not finite")
        return array.astype(dtype, copy=False)

    def record(self, layout: _Layout, prefix: str = "") -> dict[str, Any]:
        """The fields of a dataclass, with Python's own scalars and tuples where it has those."""
        record = {}
        for name, (dtype, shape) in layout.items():
            array = self.array(prefix + name, dtype, shape)
            is_tuple = name in _TUPLES
            record[name] = tuple(array.tolist()) if is_tuple else array if shape else array.item()
        return record

    def picture(self, key: str) -> bytes:
        return self.array(key, np.uint8, (key,)).tobytes()

    def optional_picture(self, key: str) -> bytes | None:
        return self.picture(key) if self.has(key) else None


@contextmanager
def _open(file: Path | BinaryIO) -> Iterator[_Archive]:
    label = file.name if isinstance(file, Path) else "The file"
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open("rb")) if isinstance(file, Path) else file
            arrays = stack.enter_context(np.lib.npyio.NpzFile(stream, allow_pickle=False))
            if unpacked_bytes(arrays.zip.infolist()) > MAX_BYTES:
                raise BodycastError(f"{label} is over the limit of {MAX_BYTES >> 20} MB.")
            archive = _Archive(arrays)
            version = archive.array("format_version", np.int64, ()).item()
            if version > FORMAT_VERSION:
                raise BodycastError(
                    f"{label} comes from a newer Bodycast (format {version}; this one reads "
                    f"format {FORMAT_VERSION}). Update Bodycast to open it."
                )
            yield archive
    except OSError as error:
        raise BodycastError(f"{label} cannot be read: {error.strerror or error}.") from error
    except NPZ_DAMAGE as error:
        raise BodycastError(f"{label} is damaged or is no Bodycast result: {error}.") from error


def _read_body(archive: _Archive) -> tuple[BodyModel, BodyParams]:
    params = BodyParams(**archive.record(_PARAMS))
    model = _read_model(archive)
    lengths = archive.lengths
    if lengths["s"] > lengths["S"] or lengths["e"] > lengths["E"]:
        raise ValueError("it has more coefficients than its body has components")
    return model, params


def _read_outfit(section: _Archive) -> Outfit:
    types = dict.fromkeys(KINDS, np.str_) | dict.fromkeys(LENGTHS, np.float64)
    outfit = section.record({name: (t, ()) for name, t in types.items() if section.has(name)})
    if any(outfit[name] not in KINDS[name] for name in outfit.keys() & KINDS):
        raise ValueError("its outfit has an unknown kind")
    return outfit


def _read_avatar(archive: _Archive) -> Avatar:
    section = archive.section("avatar_")
    model, params = _read_body(section)
    return Avatar(
        model,
        params,
        section.picture("albedo_png"),
        section.optional_picture("normal_png"),
        section.optional_picture("roughness_png"),
        _read_parts(archive.section("avatar_part_"), len(model.faces)),
    )


def _read_parts(section: _Archive, face_count: int) -> tuple[Part, ...]:
    if not section.has("name") or not len(section.array("name", *_PARTS["name"])):
        return ()  # an avatar in one piece
    layout = _PARTS | {name: each for name, each in _FINISHES.items() if section.has(name)}
    columns = {
        name: (values.clip(0, 1) if name in _SHARES else values).tolist()
        for name, values in section.record(layout).items()
    }
    names, counts = columns["name"], section.array("face_count", np.int32, ("P",))
    hiders, hidden = section.array("hides", np.int32, ("H", 2)).T
    if len(names) > _MOST_PARTS or counts.min() < 1 or counts.sum(dtype=int) != face_count:
        raise ValueError("its avatar's parts do not add up to its mesh")
    if len({*names}) < len(names) or not all(re.fullmatch(r"(?a)\w[\w -]{,31}", n) for n in names):
        raise ValueError("its avatar's parts lack plain names of their own")
    _check_indices("avatar_part_hides", hiders, len(names))
    _check_indices("avatar_part_hides", hidden, face_count)
    cards = np.array(columns.get("cards", [0]))
    if cards.min() < 0 or (cards > counts).any() or cards[0] == counts[0]:
        raise ValueError("its avatar's parts have more cards than faces")
    columns["label"] = [Label(label) for label in columns["label"]]
    ends = counts.cumsum().tolist()
    return tuple(
        Part(
            faces=range(end - int(counts[number]), end),
            hides=hidden[hiders == number],
            **{name: values[number] for name, values in columns.items()},
        )
        for number, end in enumerate(ends)
    )


def _read_model(archive: _Archive) -> BodyModel:
    record = archive.record(_MODEL, "model_")
    vertex_count = archive.lengths["V"]
    _check_indices("model_faces", record["faces"], vertex_count)
    _check_indices("model_uv_faces", record["uv_faces"], archive.lengths["T"])
    for name, count in _BASES.items():
        record[name] = _unpack_basis(archive, f"model_{name}", count)
    if archive.lengths["C"] not in (0, 9 * (JOINT_COUNT - 1)):
        raise ValueError("model_corrective_basis has the wrong shape")
    weights = _zeros(vertex_count, JOINT_COUNT)
    weighted = archive.array("model_weights_indices", np.int32, ("W",))
    _check_indices("model_weights_indices", weighted, weights.size)
    weights.put(weighted, archive.array("model_weights", np.float32, ("W",)))
    return BodyModel(weights=weights, **record)


def _read_scan(archive: _Archive) -> Scan:
    mesh = ScanMesh(
        vertices_camera=archive.array("scan_vertices", np.float32, ("scan V", 3)),
        texture_png=archive.picture("scan_texture_png"),
        **archive.record(_SCAN_MESH, "scan_"),
    )
    _check_indices("scan_faces", mesh.faces, len(mesh.vertices_camera))
    _check_indices("scan_uv_faces", mesh.uv_faces, len(mesh.uv))
    pictures: dict[str, Any] = {name: archive.picture(name) for name in _SCAN_PICTURES}
    return Scan(mesh=mesh, **archive.record(_SCAN), **pictures)


def _unpack_basis(archive: _Archive, key: str, count: str) -> Array:
    steps = archive.array(f"{key}_steps", np.float32, (count,))
    moved = archive.array(f"{key}_vertices", np.int32, (key,))
    _check_indices(f"{key}_vertices", moved, archive.lengths["V"])
    offsets = archive.array(key, np.int16, (count, key, 3)) * steps[:, None, None]
    if np.array_equal(moved, np.arange(archive.lengths["V"])):
        return offsets
    basis = _zeros(len(steps), archive.lengths["V"], 3)
    basis[:, moved] = offsets
    return basis


def _zeros(*shape: int) -> Array:
    if 4 * np.prod(shape, dtype=float) > MAX_BYTES:
        raise ValueError(f"its body would take over {MAX_BYTES >> 20} MB")
    return np.zeros(shape, np.float32)


def _check_indices(key: str, indices: Array, count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError(f"{key} points outside the mesh")
