import importlib.util
import sys

import pytest

from bodycast.runtime import kernel_cache

KERNEL = "import numba\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 100)])
def test_a_cache_file_that_was_cut_short_is_made_again(tmp_path, monkeypatch, suffix, kept):
    def run():
        spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
        monkeypatch.setitem(sys.modules, "kernel", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["kernel"])
        return sys.modules["kernel"].double(2)

    (tmp_path / "kernel.py").write_text(KERNEL)
    run()
    whole = set(tmp_path.rglob("*.nb?"))
    (victim,) = tmp_path.rglob(f"*.{suffix}")
    victim.write_bytes(victim.read_bytes()[:kept])
    with pytest.raises(Exception, match=r"Ran out of input|truncated"):
        run()
    kernel_cache.drop_truncated(tmp_path)
    assert set(tmp_path.rglob("*.nb?")) == whole - {victim} and run() == 4
