"""Seeded damage to a sound file: to its bytes, its words and lines, or the arrays in it."""

import io
import re
import zipfile

import numpy as np

_WORDS = (
    *(b"", b"-", b"0", b"-1", b"0.5", b"1e30", b"1e308", b"1e-320", b"nan", b"inf", b"-inf"),
    *(b"NaN", b"Infinity", b"2147483648", b"99999999999999999999", b"9" * 400, b"9" * 5000),
    *(b"true", b"null", b'"a"', b"[]", b"{}", b"[[1]]", b"{", b"}", b"[" * 3000, b"1/", b"//"),
    *(b"\0", b"\xff", "²٣写".encode(), b"\r", b"\n", b"..", b"a" * 300, b"1979-05-27"),
)
_VALUES = (0, -1, 2, 1e-30, 1e12, 1e38, 1e300, np.nan, np.inf, 2**31 - 1)
_TYPES = (bool, np.uint8, np.int8, np.uint64, np.float16, ">f8", np.longdouble, complex, "U3")


def damaged_bytes(random, data):
    at, other = (random.randrange(len(data) + 1) for _ in range(2))
    size = random.choice([1, 1, 2, 8, 64])
    return random.choice(
        [
            data[:at],
            data[:at] + data[at + size :],
            data[:at] + data[other : other + size] + data[at:],
            data[:at] + random.randbytes(size) + data[at + size :],
            data[:at] + random.choice([b"\0", b"\xff", b"\x0c", b"\x0e"]) + data[at + 1 :],
        ]
    )


def damaged_text(random, data):
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        unit = random.choice([rb"[^\s,\[\]{}/]+"] * 3 + [rb"-?\d[\d.]*"] * 3 + [rb".*\n", None])
        spans = [each.span() for each in re.finditer(unit, data)] if unit else []
        if not spans:
            data = damaged_bytes(random, data)
            continue
        (start, end), other = random.choice(spans), random.choice(spans)
        new = random.choice([random.choice(_WORDS), random.choice(_WORDS), data[slice(*other)]])
        data = data[:start] + new + data[end:]
    return data


def damaged_npz(random, data):
    """Mostly within a sound archive, since a checksum stops all other damage at the door."""
    way = random.choice(["array"] * 6 + ["header"] * 2 + ["directory", "missing"])
    if way == "directory":
        return data[:-300] + damaged_bytes(random, data[-300:])
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = random.choice(list(members))
    member = members.pop(name)
    if way == "header":
        members[name] = damaged_text(random, member[:128]).ljust(128)[:128] + member[128:]
    elif way == "array":
        stream = io.BytesIO()
        with np.errstate(all="ignore"):
            np.save(stream, _damaged_array(random, np.load(io.BytesIO(member))))
        members[name] = stream.getvalue()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return stream.getvalue()


def _damaged_array(random, array):
    way = random.choice(["shape", "type", "one value", "all values"])
    if way == "shape" or array.dtype.kind not in "fiu" or not array.size:
        rows = np.atleast_1d(array)
        shapes = rows[:0], rows[:1], rows[1:], rows[..., :0], rows.T, rows[None], rows.ravel()
        return random.choice([*shapes, np.zeros(()), np.zeros((1,) * 6)])
    if way == "type":
        return array.astype(random.choice(_TYPES))
    array = array.astype(random.choice([array.dtype, np.float64]))
    place = random.randrange(array.size) if way == "one value" else slice(None)
    array.flat[place] = np.array(random.choice(_VALUES)).astype(array.dtype)
    return array
