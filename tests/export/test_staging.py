"""Staged files and scratch folders: what a killed program leaves, and who may open the result."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from bodycast_core.errors import BodycastError
from bodycast_core.process.staging import staged

SAVER = """
import sys, pathlib
from bodycast_core.process.staging import staged
with staged(pathlib.Path(sys.argv[1])) as stand_in:
    stand_in.write_text("photo")
    print(flush=True)
    input()
"""


def names(folder):
    return sorted(each.name for each in folder.iterdir())


def save(path):
    with staged(path) as stand_in:
        stand_in.write_text("new")


def start_saving(path):
    command = [sys.executable, "-c", SAVER, path]
    saver = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    saver.stdout.readline()
    return saver


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_the_next_save_clears_what_a_killed_one_left_but_not_a_live_one(name, tmp_path):
    with start_saving(tmp_path / "live") as live, start_saving(tmp_path / "killed") as killed:
        killed.send_signal(getattr(signal, name, signal.SIGTERM))
        killed.wait()
        save(tmp_path / "next")
        live.communicate(b"\n")
    assert names(tmp_path) == ["live", "next"]


def test_the_first_releases_leftovers_are_cleared_and_a_users_folders_stay(tmp_path):
    for name in (".bodycast-k3_9x0ab/new", ".bodycast-settings/mine", ".bodycast-notes/new"):
        (tmp_path / name).mkdir(parents=True)
        os.utime((tmp_path / name).parent, (0, 0))
    save(tmp_path / "next")
    assert names(tmp_path) == [".bodycast-notes", ".bodycast-settings", "next"]


def test_a_file_is_not_made_in_an_owner_only_folder(tmp_path, monkeypatch):
    """A stand-in for Windows, where mode 0o700 sets an ACL that a file keeps when it moves."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda at, mode=0o777: (modes.append(mode), mkdir(at, mode)))
    save(tmp_path / "shared.glb")
    (tmp_path / "plain").touch()
    assert modes and 0o700 not in modes
    assert len({stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()}) == 1


def test_a_side_file_never_replaces_one_that_came_meanwhile(tmp_path):
    (tmp_path / "x.obj").write_text("older")
    with pytest.raises(BodycastError, match="in the way"), staged(tmp_path / "x.obj") as stand_in:
        for name in ("x.obj", "a.png", "x.mtl", "z.png"):
            stand_in.with_name(name).write_text("new")
        (tmp_path / "x.mtl").write_text("mine")
    found = {each.name: each.read_text() for each in tmp_path.iterdir()}
    assert found == {"x.obj": "older", "x.mtl": "mine"}
