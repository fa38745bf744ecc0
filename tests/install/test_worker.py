"""Real set-ups, by the real uv, of a backend of a few lines."""

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest
import uv

from blender_addon.install import worker
from blender_addon.install.folder import PAYLOAD, Installation, State
from blender_addon.install.machine import Needs
from blender_addon.install.task import Check, Task
from bodycast_core.findings import Finding
from made_backend import local_sources, write_backend

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it makes a link, and signals a process")
NEEDS = Needs(download_mb=1, disk_mb=300, torch_backend="cpu")
# pip takes seconds to start. The tests inside Blender run the zip's real one.
QUICK_PIP = f"""
import os, sys
if not os.environ["PIP_FIND_LINKS"]:
    sys.exit("No matching distribution")
folder = os.path.join(sys.argv[sys.argv.index("--target") + 1], "bin")
os.makedirs(folder)
os.symlink({uv.find_uv_bin()!r}, os.path.join(folder, "uv"))
"""


@pytest.fixture
def installation(tmp_path, monkeypatch):
    for name, value in local_sources(tmp_path / "sources").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    profile = tmp_path / "Zoë 写真" / "Blender Foundation"
    payload = Path(shutil.copytree(PAYLOAD, profile / "a #1 [x]; payload"))
    write_backend(payload)
    (payload / "pip.pyz").write_text(QUICK_PIP)
    return Installation(profile / "bodycast-backend", payload)


def outcome(task):
    task.process.wait(200)
    return task.outcome()[-1]


def run(action, installation, needs=NEEDS):
    return outcome(Task(action, installation, needs))


def calls(installation):
    path = installation.environment / "calls.txt"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def test_set_up_update_repair_and_removal(installation, monkeypatch):
    assert installation.state() == State.ABSENT
    task = Task(worker.SET_UP, installation, NEEDS)
    assert outcome(task) == Finding("The backend is ready.")
    assert installation.state() == State.READY
    assert [name for name, _ in calls(installation)] == ["doctor", "avatar"]
    fractions = [worker.progress_in(line)[0] for line in task.output().splitlines(True)]
    assert fractions == sorted(fractions) and 0.4 < fractions[-1] <= 1
    assert outcome(Check(installation.command, installation.variables)) == Finding("All is well")

    copy = replace(installation, folder=installation.folder.with_name("a newer Blender's"))
    shutil.copytree(installation.folder, copy.folder, symlinks=True)
    assert copy.state() == State.OUTDATED

    downloaded = installation.folder / "models" / "backbone"
    downloaded.touch()
    write_backend(installation.payload, b"def main(): print('ok       The next version')")
    assert installation.state() == State.OUTDATED
    assert run(worker.SET_UP, installation).ok and downloaded.exists()
    assert outcome(Check(installation.command, {})) == Finding("The next version")

    with monkeypatch.context() as patch:
        patch.setenv("PIP_FIND_LINKS", "")
        assert "Check the internet connection" in run(worker.REPAIR, installation).text
    assert installation.state() == State.READY and downloaded.exists()

    next(installation.environment.rglob("bodycast.py")).write_text("def")  # the cache's copy too
    assert "SyntaxError" in outcome(Check(installation.command, {})).text
    assert run(worker.REPAIR, installation).ok and not downloaded.exists()
    assert outcome(Check(installation.command, {})).ok

    assert run(worker.REMOVE, installation, None) == Finding("The backend is removed.")
    assert not installation.folder.exists() and installation.payload.exists()


def test_an_interrupted_set_up_ends_its_child_and_resumes(installation, monkeypatch):
    monkeypatch.setenv("MADE_FAULT", "hang")
    task = Task(worker.SET_UP, installation, NEEDS)
    while not calls(installation):
        assert task.alive, task.output()
        time.sleep(0.05)
    for action in (worker.SET_UP, worker.REMOVE):
        assert "Another Blender" in run(action, installation).text
    assert task.progress()[1] == "Downloading the networks"

    task.stop()  # only closes its input, as the system does when Blender crashes
    task.process.wait(60)
    with pytest.raises(ProcessLookupError):
        os.kill(int(calls(installation)[0][1]), 0)
    assert installation.state() == State.UNFINISHED

    monkeypatch.setenv("MADE_FAULT", "problem")
    failure = run(worker.SET_UP, installation)
    assert not failure.ok and failure.text.startswith("The library x is missing.\nInstall x.")
    assert installation.state() == State.UNFINISHED

    monkeypatch.delenv("MADE_FAULT")
    assert run(worker.SET_UP, installation).ok and installation.state() == State.READY


def test_a_bad_place_is_refused_before_any_download(installation):
    assert "Make room" in run(worker.SET_UP, installation, replace(NEEDS, disk_mb=10**12)).text
    under_a_file = replace(installation, folder=installation.payload / "pip.pyz" / "backend")
    assert "Cannot write in" in run(worker.SET_UP, under_a_file).text
    assert "its zip" in run(worker.SET_UP, replace(installation, payload=PAYLOAD)).text
    assert installation.state() == State.ABSENT
