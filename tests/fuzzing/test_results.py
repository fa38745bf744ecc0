"""A result may come from anyone. What it holds stays data."""

import io
import struct
import zlib
from dataclasses import replace

import pytest
from PIL import Image

import bodycast
from bodycast.photo import decode


@pytest.mark.parametrize("suffix", [".obj", ".usda"])  # these write files beside their own
def test_names_in_a_result_never_become_paths(suffix, fixtures, tmp_path, monkeypatch):
    deep = tmp_path / "a" / "b" / "c" / "d"
    (deep / "temporary").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(deep / "temporary"))
    monkeypatch.chdir(deep)
    result = replace(bodycast.load(fixtures / "result.npz"), name="../../../escaped")
    path = bodycast.save_as(result, deep / "out" / f"person{suffix}")
    written = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert len(written) >= 3 and all(each.is_relative_to(path.parent) for each in written)
    assert all(each.name.startswith("person") for each in written)


def png_that_claims(side):
    stream = io.BytesIO()
    Image.new("L", (8, 8)).save(stream, "PNG")
    png = stream.getvalue()
    header = png[12:16] + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    "picture", [b"", b"no picture", png_that_claims(8)[:40], *map(png_that_claims, (8000, 30000))]
)
def test_a_damaged_or_vast_picture_in_a_result_is_named(picture):
    assert decode(png_that_claims(8)).shape == (8, 8, 3)
    with pytest.raises(bodycast.BodycastError, match="damaged, or far too large"):
        decode(picture)
