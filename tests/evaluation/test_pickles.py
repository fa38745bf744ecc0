import pickle
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bodycast.evaluation.benchmarks.pickles import read_pickled
from bodycast_core.errors import BodycastError

NUMBERS = np.arange(12.0).reshape(3, 4) * (np.arange(4) % 2)


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_of_every_kind_come_back(tmp_path, protocol):
    held = {
        "plain": NUMBERS,
        "fortran": np.asfortranarray(NUMBERS, np.float32),
        "big_endian": NUMBERS.astype(">u4"),
        **{kind: getattr(sparse, kind)(NUMBERS) for kind in ("csr_matrix", "csc_matrix")},
        **{kind: getattr(sparse, kind)(NUMBERS) for kind in ("coo_matrix", "csr_array")},
    }
    (path := tmp_path / "a.pkl").write_bytes(pickle.dumps(held | {"text": "lbs"}, protocol))
    read = read_pickled(path, *held, "absent")
    assert read.keys() == held.keys()
    for each in read.values():
        np.testing.assert_array_equal(each @ np.eye(4), NUMBERS)


def test_python_2_strings_are_read_as_bytes(tmp_path):
    """What Python 2 writes for np.array([200, 1], "u1") with protocol 2."""
    (path := tmp_path / "a.pkl").write_bytes(
        b"\x80\x02cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x02\x85cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R"
        b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x02\xc8\x01tb."
    )
    assert read_pickled(path, "")[""].tolist() == [200, 1]


def test_chumpy_arrays_need_no_chumpy(tmp_path, monkeypatch):
    module = types.ModuleType("chumpy")
    module.Ch = type("Ch", (), {"__module__": "chumpy"})
    wrapped = module.Ch()
    wrapped.x, wrapped._dirty_vars = NUMBERS, {"x"}
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "chumpy", module)
        (path := tmp_path / "a.pkl").write_bytes(pickle.dumps({"shapedirs": wrapped}, 2))
    np.testing.assert_array_equal(read_pickled(path, "shapedirs")["shapedirs"], NUMBERS)


def test_nothing_that_the_file_names_is_called(tmp_path):
    marker = tmp_path / "marker"

    class Touching:
        def __reduce__(self):
            return Path.touch, (marker,)

    (path := tmp_path / "a.pkl").write_bytes(pickle.dumps({"call": Touching(), "a": NUMBERS}))
    np.testing.assert_array_equal(read_pickled(path, "a")["a"], NUMBERS)
    with pytest.raises(BodycastError, match="no pickle of numbers"):
        read_pickled(path, "call")
    assert not marker.exists()


def test_what_is_not_sound_numbers_is_refused(tmp_path):
    astray = sparse.csr_matrix(NUMBERS)
    astray.indices[0] = 99
    for each in (np.array([{}]), np.array([np.nan]), astray, "text"):
        (path := tmp_path / "a.pkl").write_bytes(pickle.dumps(each))
        with pytest.raises(BodycastError, match=r"a\.pkl is damaged"):
            read_pickled(path, "")


@given(st.floats(0, 0.999))
def test_a_file_that_is_cut_short_is_named(tmp_path_factory, share):
    whole = pickle.dumps({"mtx": sparse.coo_matrix(NUMBERS)}, 2)
    path = tmp_path_factory.getbasetemp() / "cut.pkl"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(BodycastError, match=r"cut\.pkl"):
        read_pickled(path, "mtx")
