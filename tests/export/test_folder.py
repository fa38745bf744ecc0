import errno
from dataclasses import replace
from pathlib import Path

import pytest

from bodycast.export import write_folder
from bodycast_core.errors import BodycastError
from bodycast_core.result_file import read_result
from made_results import made_result
from made_scans import with_scan

FIT_FILES = {"result.npz", "mask.png", "body.glb", "preview.jpg"}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_the_same_photo_replaces_its_own_files_only(tmp_path):
    folder = tmp_path / "out" / "a"
    assert write_folder(made_result(avatar=True), folder) == folder
    assert names(folder) == FIT_FILES | {"avatar.glb"}
    (folder / "scene.blend").write_text("mine")
    assert write_folder(made_result(), folder) == folder
    assert names(folder) == FIT_FILES | {"scene.blend"}
    assert read_result(folder / "result.npz").avatar is None
    assert names(folder.parent) == {"a"}


def test_a_scan_adds_its_maps_and_mesh_and_a_later_fit_removes_them(tmp_path):
    maps = {f"{kind}_{side}.png" for kind in ("normal", "albedo") for side in ("front", "back")}
    folder = write_folder(with_scan(made_result()), tmp_path / "a")
    assert names(folder) == FIT_FILES | maps | {"scan.glb"}
    assert names(write_folder(made_result(), folder)) == FIT_FILES


def test_another_photo_gets_its_own_folder_and_finds_it_again(tmp_path):
    first = contents(write_folder(made_result(0), tmp_path / "a"))
    for _ in range(2):
        assert write_folder(made_result(1), tmp_path / "a") == tmp_path / "a-2"
    assert contents(tmp_path / "a") == first


def test_another_person_of_the_same_photo_gets_their_own_folder(tmp_path):
    result = made_result()
    write_folder(result, tmp_path / "a")
    second = replace(result, person=2, completed_png=result.mask_png)
    assert names(write_folder(second, tmp_path / "a")) == FIT_FILES | {"completed.png"}
    assert names(tmp_path) == {"a", "a-2"}


def test_the_users_files_are_never_overwritten(tmp_path):
    (tmp_path / "a").write_text("a photo without a suffix")
    (tmp_path / "a-2").mkdir()
    (tmp_path / "a-2" / "mask.png").write_text("mine")
    before = contents(tmp_path)
    assert write_folder(made_result(), tmp_path / "a") == tmp_path / "a-3"
    assert before.items() <= contents(tmp_path).items()


@pytest.mark.parametrize(("method", "failing_call"), [("write_bytes", 3), ("rename", 7)])
def test_a_full_disk_leaves_the_earlier_result(tmp_path, monkeypatch, method, failing_call):
    write_folder(made_result(), tmp_path / "a")
    before, calls, real = contents(tmp_path), [], getattr(Path, method)

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(BodycastError, match="No space left"):
        write_folder(made_result(avatar=True), tmp_path / "a")
    assert contents(tmp_path) == before
