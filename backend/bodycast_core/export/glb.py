"""The binary glTF 2.0 container: a JSON document and the one buffer that its accessors read."""

import json
import struct
from typing import Any

import numpy as np

from ..arrays import Array

Document = dict[str, Any]

VERTEX_DATA, INDEX_DATA = 34962, 34963
_COMPONENT_TYPES = {np.uint8: 5121, np.uint16: 5123, np.uint32: 5125, np.float32: 5126}
_ELEMENT_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


class GlbWriter:
    """Collects data. Each method returns the index by which the document refers to it."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._views: list[dict[str, Any]] = []
        self._accessors: list[dict[str, Any]] = []

    @staticmethod
    def reopen(content: bytes) -> tuple["GlbWriter", Document]:
        """Take up a file with one buffer, to add to it. Gives a writer and the document."""
        (length,) = struct.unpack_from("<I", content, 12)
        writer, document = GlbWriter(), json.loads(content[20 : 20 + length])
        writer._buffer += content[28 + length :]
        writer._views, writer._accessors = document["bufferViews"], document["accessors"]
        return writer, document

    def view(self, data: bytes, target: int | None = None) -> int:
        view = {"buffer": 0, "byteOffset": len(self._buffer), "byteLength": len(data)}
        self._views.append(view | ({"target": target} if target else {}))
        self._buffer += data
        self._buffer += bytes(-len(data) % 4)
        return len(self._views) - 1

    def accessor(self, values: Array, target: int | None = None) -> int:
        """Store an array with one element a row, and return its accessor's index."""
        return self._add(values, bufferView=self.view(values.tobytes(), target))

    def positions(self, points: Array) -> int:
        """(N, 3) float32 points, with the bounds that glTF requires of them."""
        view = self.view(points.tobytes(), VERTEX_DATA)
        return self._add(points, bufferView=view, **_bounds(points))

    def times(self, seconds: Array) -> int:
        """(N,) rising float32 times of keyframes."""
        view = self.view(seconds.tobytes())
        return self._add(seconds, bufferView=view, **_bounds(seconds[:, None]))

    def offsets(self, offsets: Array, vertices: Array) -> int:
        """A morph target's (V, 3) float32 offsets, at (N,) vertices. Zeros are not stored."""
        is_moved = offsets != 0
        rows = np.flatnonzero((is_moved[:, 0] | is_moved[:, 1] | is_moved[:, 2]).take(vertices))
        if len(rows) == len(vertices):
            return self.positions(offsets.take(vertices, 0))
        rows = as_indices(rows if len(rows) else np.zeros(1))  # none is invalid
        moved = offsets.take(vertices.take(rows), 0)
        sparse = {
            "count": len(rows),
            "indices": {
                "bufferView": self.view(rows.tobytes()),
                "componentType": _COMPONENT_TYPES[rows.dtype.type],
            },
            "values": {"bufferView": self.view(moved.tobytes())},
        }
        return self._add(moved, count=len(vertices), sparse=sparse, **_bounds(moved, initial=0))

    def finish(self, document: Document) -> bytes:
        """The file, given all of the document but its accessors, views and buffers."""
        storage = {
            "accessors": self._accessors,
            "bufferViews": self._views,
            "buffers": [{"byteLength": len(self._buffer)}],
        }
        text = json.dumps(document | storage, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self._buffer))
        text_header = struct.pack("<I4s", len(text), b"JSON")
        buffer_header = struct.pack("<I4s", len(self._buffer), b"BIN")
        return b"".join([header, text_header, text, buffer_header, self._buffer])

    def _add(self, values: Array, **details: Any) -> int:
        self._accessors.append(
            {
                "componentType": _COMPONENT_TYPES[values.dtype.type],
                "type": _ELEMENT_TYPES[values.shape[1:]],
                "count": len(values),
                **details,
            }
        )
        return len(self._accessors) - 1


def as_indices(numbers: Array) -> Array:
    """The numbers in the smaller of glTF's usual index types. A type's largest value is banned."""
    return numbers.astype(np.uint16 if numbers.max() < np.iinfo(np.uint16).max else np.uint32)


def _bounds(points: Array, **start: Any) -> dict[str, list[float]]:
    axes = np.ascontiguousarray(points.T)
    return {"min": axes.min(1, **start).tolist(), "max": axes.max(1, **start).tolist()}
