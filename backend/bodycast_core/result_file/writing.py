"""Writing a `Result` as result.npz."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..arrays import Array
from ..body.model import BodyModel, blend
from ..formats.numeric_file import write_arrays
from ..geometry.camera import Camera, transform
from ..records.avatar import Avatar, Part
from ..records.result import Result
from ..records.scan import Scan
from .layout import (
    AVATAR_PICTURES,
    BASES,
    CAMERA,
    FINISHES,
    FORMAT_VERSION,
    GUESSES,
    MEASUREMENTS,
    MODEL,
    PARAMS,
    PARTS,
    PICTURES,
    RESULT,
    SCAN,
    SCAN_MESH,
    SCAN_PICTURES,
    Layout,
)

_LARGEST_STEP = np.iinfo(np.int16).max
_COMPACT_STEP_METRES = 1e-4
# Powers of two, so that a float's low bits are zero. Rounding moves a point by 0.06 mm at most.
_GRIDS = {
    **dict.fromkeys(SCAN, 2**-13),
    **dict.fromkeys(("body_vertices", "scan_vertices", "avatar_vertices"), 2**-14),
    **dict.fromkeys(("scan_uv", "avatar_model_uv"), 2**-16),
}
_SORTING_CELL_METRES = 0.02


def write_result(result: Result, file: Path | BinaryIO, deflate: Callable | None = None) -> None:
    """Write the archive: plainly, or at a third of the size, given a `zlib.compressobj`.

    Its shape bases, depths and posed vertices then have steps of about 0.1 mm. The person's own
    shape stays exact.
    """
    least_step = _COMPACT_STEP_METRES if deflate else 0
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "body_vertices": result.vertices_camera.astype(np.float32),
        "body_faces": result.model.faces,
        "joints": result.joints_camera.astype(np.float32),
        **_arrays_of(result, RESULT | GUESSES),
        **_arrays_of(result.params, PARAMS),
        **_arrays_of(result.camera, CAMERA),
        **_arrays_of(result.measurements, MEASUREMENTS),
        **_model_arrays(result.model, result.params.shape, least_step, "model_"),
        **_pictures_of(result, PICTURES),
        **{f"outfit_{name}": value for name, value in result.outfit.items()},
    }
    if result.avatar is not None:
        arrays |= _avatar_arrays(result.avatar, result.camera, least_step)
    if result.scan is not None:
        arrays |= _scan_arrays(result.scan)
    write_arrays(file, _easier_to_deflate(arrays) if deflate else arrays, deflate)


def _easier_to_deflate(arrays: dict[str, Any]) -> dict[str, Any]:
    """Round the depths, the posed vertices and the UVs, and sort the shape bases."""
    changed = {
        key: np.rint(arrays[key] / step) * step for key, step in _GRIDS.items() if key in arrays
    }
    for prefix in ("model_", "avatar_model_"):
        if (key := f"{prefix}shape_basis") in arrays:
            moved = arrays[f"{key}_vertices"]
            order = _neighbours_together(arrays[f"{prefix}template"][moved])
            # In Fortran's order, a vertex's components lie in a row, which its twin's repeats.
            changed[key] = np.ascontiguousarray(arrays[key].T).take(order, 1).T
            changed[f"{key}_vertices"] = moved[order]
    return arrays | changed


def _neighbours_together(points: Array) -> Array:
    """Order (N, 3) points so that each is close to those near it, and near its mirror image."""
    x, y, z = (points / _SORTING_CELL_METRES).astype(np.int16).T
    return np.lexsort((z, abs(x), y))


def _arrays_of(record: object, layout: Layout, prefix: str = "") -> dict[str, Array]:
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
    weighted = np.flatnonzero(model.weights != 0).astype(np.int32)
    arrays = _arrays_of(model, MODEL, prefix) | {
        f"{prefix}weights_indices": weighted,
        f"{prefix}weights": model.weights.take(weighted),
    }
    for name in BASES:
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
        **_arrays_of(avatar.params, PARAMS, "avatar_"),
        **_pictures_of(avatar, AVATAR_PICTURES, "avatar_"),
    }


def _part_arrays(parts: tuple[Part, ...]) -> dict[str, Array]:
    hiders = np.repeat(np.arange(len(parts)), [len(part.hides) for part in parts])
    hidden = np.concatenate([hiders[:0], *(part.hides for part in parts)])
    return {
        **{
            f"avatar_part_{name}": np.array([getattr(part, name) for part in parts], dtype)
            for name, (dtype, _) in (PARTS | FINISHES).items()
        },
        "avatar_part_face_count": np.array([len(part.faces) for part in parts], np.int32),
        "avatar_part_hides": np.column_stack([hiders, hidden]).astype(np.int32),
    }


def _scan_arrays(scan: Scan) -> dict[str, Array]:
    return {
        **_arrays_of(scan, SCAN),
        **_pictures_of(scan, SCAN_PICTURES),
        "scan_vertices": np.asarray(scan.mesh.vertices_camera, np.float32),
        **_arrays_of(scan.mesh, SCAN_MESH, "scan_"),
        "scan_texture_png": np.frombuffer(scan.mesh.texture_png, np.uint8),
    }


def _pack_basis(key: str, basis: Array, least_step: float) -> dict[str, Array]:
    """A (K, V, 3) basis as 16-bit steps of each component's own size, on the vertices it moves.

    That is as small as float16 and far more exact: a component of 10 cm is off by 0.002 mm.
    """
    moved = np.flatnonzero(basis.any(0).any(1)).astype(np.int32)
    offsets = basis if len(moved) == basis.shape[1] else basis.take(moved, 1)
    extents = np.maximum(offsets.max((1, 2), initial=1e-9), -offsets.min((1, 2), initial=0))
    steps = (extents / _LARGEST_STEP).clip(least_step).astype(np.float32)
    offsets = offsets / steps[:, None, None]
    counts = np.rint(offsets, out=offsets).astype(np.int16)
    return {key: counts, f"{key}_steps": steps, f"{key}_vertices": moved}
