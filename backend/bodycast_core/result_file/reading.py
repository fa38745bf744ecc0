"""Rebuilding a `Result` from result.npz."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..arrays import Array
from ..body.model import BodyModel, BodyParams
from ..body.skeleton import JOINT_COUNT
from ..geometry.camera import Camera
from ..measurements import ROW, Measurements
from ..records.avatar import Avatar, Part
from ..records.parsing import KINDS, LENGTHS, Label, Outfit
from ..records.result import Result
from ..records.scan import Scan, ScanMesh
from .archive import MAX_BYTES, Archive, open_archive
from .layout import (
    BASES,
    CAMERA,
    FILE_NAME,
    FINISHES,
    GUESSES,
    MEASUREMENTS,
    MODEL,
    PARAMS,
    PARTS,
    RESULT,
    SCAN,
    SCAN_MESH,
    SCAN_PICTURES,
)

_SHARES = ("roughness", "sheen", "specular", "subsurface")
_MOST_PARTS = 64


def file_at(path: Path) -> Path:
    """A folder stands for its result."""
    return path / FILE_NAME if path.is_dir() else path


def read_result(file: Path | BinaryIO) -> Result:
    """Rebuild a result. Every shape, index and number is checked, so it is safe to build on."""
    with open_archive(file_at(file) if isinstance(file, Path) else file) as archive:
        model, params = _read_body(archive)
        camera = Camera(**archive.record(CAMERA))
        if min(*camera.image_size, *camera.intrinsics.diagonal()) <= 0:
            raise ValueError("its camera is impossible")
        if abs(np.linalg.det(camera.camera_from_world) - 1) > 1e-3:
            raise ValueError("its camera is not rigid")
        guesses = archive.record(GUESSES) if archive.has("guessed_sizes") else {}
        if not {*guesses.get("guessed_sizes", ())} <= {*ROW}:
            raise ValueError("guessed_sizes names no measurement")
        return Result(
            model=model,
            params=params,
            camera=camera,
            measurements=Measurements(**archive.record(MEASUREMENTS)),
            completed_png=archive.optional_picture("completed_png"),
            parsing_png=archive.optional_picture("parsing_png"),
            outfit=_read_outfit(archive.section("outfit_")),
            photo_jpeg=archive.picture("photo_jpeg"),
            mask_png=archive.picture("mask_png"),
            avatar=_read_avatar(archive) if archive.has("avatar_vertices") else None,
            scan=_read_scan(archive) if archive.has("scan_vertices") else None,
            **archive.record(RESULT),
            **guesses,
        )


def _read_body(archive: Archive) -> tuple[BodyModel, BodyParams]:
    params = BodyParams(**archive.record(PARAMS))
    model = _read_model(archive)
    lengths = archive.lengths
    if lengths["s"] > lengths["S"] or lengths["e"] > lengths["E"]:
        raise ValueError("it has more coefficients than its body has components")
    return model, params


def _read_outfit(section: Archive) -> Outfit:
    types = dict.fromkeys(KINDS, np.str_) | dict.fromkeys(LENGTHS, np.float64)
    outfit = section.record({name: (t, ()) for name, t in types.items() if section.has(name)})
    if any(outfit[name] not in KINDS[name] for name in outfit.keys() & KINDS):
        raise ValueError("its outfit has an unknown kind")
    return outfit


def _read_avatar(archive: Archive) -> Avatar:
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


def _read_parts(section: Archive, face_count: int) -> tuple[Part, ...]:
    if not section.has("name") or not len(section.array("name", *PARTS["name"])):
        return ()  # an avatar in one piece
    layout = PARTS | {name: each for name, each in FINISHES.items() if section.has(name)}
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


def _read_model(archive: Archive) -> BodyModel:
    record = archive.record(MODEL, "model_")
    vertex_count = archive.lengths["V"]
    _check_indices("model_faces", record["faces"], vertex_count)
    _check_indices("model_uv_faces", record["uv_faces"], archive.lengths["T"])
    for name, count in BASES.items():
        record[name] = _unpack_basis(archive, f"model_{name}", count)
    if archive.lengths["C"] not in (0, 9 * (JOINT_COUNT - 1)):
        raise ValueError("model_corrective_basis has the wrong shape")
    _check_size(vertex_count, JOINT_COUNT)
    weights = np.zeros((vertex_count, JOINT_COUNT), np.float32)
    weighted = archive.array("model_weights_indices", np.int32, ("W",))
    _check_indices("model_weights_indices", weighted, weights.size)
    weights.put(weighted, archive.array("model_weights", np.float32, ("W",)))
    return BodyModel(weights=weights, **record)


def _read_scan(archive: Archive) -> Scan:
    mesh = ScanMesh(
        vertices_camera=archive.array("scan_vertices", np.float32, ("scan V", 3)),
        texture_png=archive.picture("scan_texture_png"),
        **archive.record(SCAN_MESH, "scan_"),
    )
    _check_indices("scan_faces", mesh.faces, len(mesh.vertices_camera))
    _check_indices("scan_uv_faces", mesh.uv_faces, len(mesh.uv))
    pictures: dict[str, Any] = {name: archive.picture(name) for name in SCAN_PICTURES}
    return Scan(mesh=mesh, **archive.record(SCAN), **pictures)


def _unpack_basis(archive: Archive, key: str, count: str) -> Array:
    steps = archive.array(f"{key}_steps", np.float32, (count,))
    moved = archive.array(f"{key}_vertices", np.int32, (key,))
    _check_indices(f"{key}_vertices", moved, archive.lengths["V"])
    counts = archive.array(key, np.int16, (count, key, 3))
    shape = len(steps), archive.lengths["V"], 3
    _check_size(*shape)
    if not np.array_equal(moved, np.arange(shape[1])):
        whole = np.zeros_like(counts, shape=shape)  # in the file's order, which is the quicker
        whole[:, moved] = counts
        counts = whole
    return np.multiply(counts, steps[:, None, None], order="C")


def _check_size(*shape: int) -> None:
    if 4 * np.prod(shape, dtype=float) > MAX_BYTES:
        raise ValueError(f"its body would take over {MAX_BYTES >> 20} MB")


def _check_indices(key: str, indices: Array, count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError(f"{key} points outside the mesh")
