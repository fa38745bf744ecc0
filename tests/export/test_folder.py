import errno
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bodycast.export import write_folder
from bodycast.photo import encode_png
from bodycast_core.errors import BodycastError
from bodycast_core.result_file import read_result
from made_outfits import with_outfit
from made_results import SIZE, made_result
from made_scans import with_scan

FIT_FILES = {"result.npz", "mask.png", "body.glb", "preview.jpg"}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_the_same_photo_replaces_its_own_files_only(tmp_path):
    folder = tmp_path / "out" / "a"
    assert write_folder(made_result(), folder) == folder
    (folder / "scene.blend").write_text("mine")
    (folder / "preview.jpg").unlink()
    for _ in range(2):
        assert write_folder(made_result(avatar=True), folder) == folder
    assert names(folder) == FIT_FILES | {"avatar.glb", "scene.blend"}
    assert read_result(folder / "result.npz").avatar is not None
    assert names(folder.parent) == {"a"}


def test_a_fit_does_not_remove_a_scan_or_an_avatar(tmp_path):
    maps = {f"{kind}_{side}.png" for kind in ("normal", "albedo") for side in ("front", "back")}
    scan = write_folder(with_scan(made_result()), tmp_path / "scan")
    assert names(scan) == FIT_FILES | maps | {"scan.glb"}
    for folder in (scan, write_folder(made_result(avatar=True), tmp_path / "avatar")):
        before = contents(folder)
        assert names(write_folder(made_result(), folder)) == FIT_FILES
        assert contents(folder) == before


@pytest.mark.parametrize("name", ["albedo_front.png", "mask.png", "avatar.glb", "result.npz"])
def test_a_file_that_the_user_changed_is_never_lost(tmp_path, name):
    result = with_scan(made_result(avatar=True))
    file = write_folder(result, tmp_path / "a") / name
    if name == "result.npz":
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("notes.txt", "mine")
    else:
        file.write_bytes(file.read_bytes()[::-1])
    before = contents(tmp_path / "a")
    for _ in range(2):
        assert write_folder(result, tmp_path / "a") == tmp_path / "a-2"
    assert contents(tmp_path / "a") == before


def test_a_folder_of_the_first_release_is_kept_since_its_edits_cannot_be_told(fixtures, tmp_path):
    (tmp_path / "a").mkdir()
    shutil.copy(fixtures / "result.npz", tmp_path / "a")
    assert write_folder(read_result(tmp_path / "a"), tmp_path / "a") == tmp_path / "a-2"


def test_two_people_of_one_number_are_told_apart_by_their_masks(tmp_path):
    def with_mask(left, right):
        mask = np.zeros(SIZE[::-1], np.uint8)
        mask[:, left:right] = 255
        return replace(made_result(), mask_png=encode_png(mask))

    spans = (0, 160), (140, 300), (10, 150), (150, 290)
    folders = [write_folder(with_mask(*span), tmp_path / "a").name for span in spans]
    assert folders == ["a", "a-2", "a", "a-2"]


def test_a_save_clears_what_a_killed_one_left(tmp_path):
    code = (
        "import os, sys, pathlib, made_results; from bodycast.export import folder; "
        "folder.preview = lambda result: os._exit(9); "
        "folder.write_folder(made_results.made_result(), pathlib.Path(sys.argv[1]))"
    )
    tests = Path(__file__).parents[1]
    assert subprocess.call([sys.executable, "-c", code, tmp_path / "a"], cwd=tests) == 9
    assert len(names(tmp_path)) == 1
    write_folder(made_result(), tmp_path / "a")
    assert names(tmp_path) == {"a"}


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


def test_a_layered_avatars_maps_are_written_as_pictures(tmp_path):
    result = with_outfit(made_result())
    folder = write_folder(result, tmp_path / "a")
    for name in ("albedo", "normals", "roughness"):
        assert (folder / f"avatar_{name}.png").read_bytes() == result.avatar.maps[name]
    assert write_folder(result, folder) == folder
