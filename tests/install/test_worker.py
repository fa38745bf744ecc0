"""Real set-ups, by the real uv, of a backend of a few lines."""

import os
import shutil
import struct
import time
from dataclasses import replace
from pathlib import Path

import pytest
import uv

from blender_addon.backend.installer import DoctorRun, Installer
from blender_addon.install import worker
from blender_addon.install.folder import PAYLOAD, Installation, InstallState, installation_in
from blender_addon.install.machine import Machine, Requirements
from bodycast_core.errors import BodycastError
from bodycast_core.formats.findings import Finding
from made_backend import local_sources, write_backend, write_index

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it makes a link, and signals a process")
NEEDS = Requirements(download_mb=1, disk_mb=300, torch_backend="cpu")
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
    monkeypatch.delenv("UV_TORCH_BACKEND", raising=False)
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
    return outcome(Installer(action, installation, needs))


def calls(installation):
    path = installation.environment / "calls.txt"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def test_set_up_update_repair_and_removal(installation, monkeypatch):
    assert installation.state() == InstallState.ABSENT
    task = Installer(worker.SET_UP, installation, NEEDS)
    assert outcome(task) == Finding("The backend is ready.")
    assert installation.state() == InstallState.READY
    assert [name for name, *_ in calls(installation)] == ["doctor", "avatar"]
    fractions = [worker.progress_in(line)[0] for line in task.output().splitlines(True)]
    assert fractions == sorted(fractions) and 0.4 < fractions[-1] <= 1
    assert outcome(DoctorRun(installation.command, installation.variables)) == Finding(
        "All is well"
    )

    copy = replace(installation, folder=installation.folder.with_name("a newer Blender's"))
    shutil.copytree(installation.folder, copy.folder, symlinks=True)
    assert copy.state() == InstallState.OUTDATED

    downloaded = installation.folder / "models" / "backbone"
    downloaded.touch()
    write_backend(installation.payload, b"def main(): print('ok       The next version')")
    assert installation.state() == InstallState.OUTDATED
    assert run(worker.SET_UP, installation).ok and downloaded.exists()
    assert outcome(DoctorRun(installation.command, {})) == Finding("The next version")

    with monkeypatch.context() as patch:
        patch.setenv("PIP_FIND_LINKS", "")
        assert "Check the internet connection" in run(worker.REPAIR, installation).text
    assert installation.state() == InstallState.READY and downloaded.exists()

    next(installation.environment.rglob("bodycast.py")).write_text("def")  # the cache's copy too
    assert "SyntaxError" in outcome(DoctorRun(installation.command, {})).text
    assert run(worker.REPAIR, installation).ok and not downloaded.exists()
    assert outcome(DoctorRun(installation.command, {})).ok

    assert run(worker.REMOVE, installation, None) == Finding("The backend is removed.")
    assert not installation.folder.exists() and installation.payload.exists()


def test_an_interrupted_set_up_ends_its_child_and_resumes(installation, monkeypatch):
    monkeypatch.setenv("MADE_FAULT", "hang")
    task = Installer(worker.SET_UP, installation, NEEDS)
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
    assert installation.state() == InstallState.UNFINISHED

    monkeypatch.setenv("MADE_FAULT", "problem")
    failure = run(worker.SET_UP, installation)
    assert not failure.ok and failure.text.startswith("The library x is missing.\nInstall x.")
    assert installation.state() == InstallState.UNFINISHED

    monkeypatch.delenv("MADE_FAULT")
    assert run(worker.SET_UP, installation).ok and installation.state() == InstallState.READY


def test_a_bad_place_is_refused_before_any_download(installation):
    assert "Make room" in run(worker.SET_UP, installation, replace(NEEDS, disk_mb=10**12)).text
    under_a_file = replace(installation, folder=installation.payload / "pip.pyz" / "backend")
    assert "Cannot write in" in run(worker.SET_UP, under_a_file).text
    assert "its zip" in run(worker.SET_UP, replace(installation, payload=PAYLOAD)).text
    assert installation.state() == InstallState.ABSENT


@pytest.mark.parametrize(
    ("capability", "build"), [("8.6", "auto"), ("7.5", "auto"), ("6.1", "cu126"), ("3.5", None)]
)
def test_pytorchs_build_has_kernels_for_the_card(
    installation, capability, build, monkeypatch, tmp_path
):
    (driver := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {capability}\n")
    driver.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("UV_CUDA_DRIVER_VERSION", "580.65.06")
    finding = run(worker.SET_UP, installation, replace(NEEDS, torch_backend="auto"))
    if build:
        assert finding.ok and calls(installation)[0][2] == build
    else:
        assert (
            "untick Use NVIDIA Card" in finding.text
            and installation.state() == InstallState.ABSENT
        )


@pytest.mark.parametrize(
    ("runtime", "has_media", "remedy"),
    [
        (None, True, "Visual C++ Redistributable"),
        ((14, 36), True, "Visual C++ Redistributable"),
        ((14, 44), False, "Media Feature Pack"),
        ((14, 44), True, None),
    ],
)
def test_windows_libraries_are_checked_before_any_download(
    installation, runtime, has_media, remedy, monkeypatch, tmp_path
):
    (system := tmp_path / "System32").mkdir()
    if runtime:
        version = struct.pack("<IIHH", 0xFEEF04BD, 0x10000, *runtime[::-1])
        (system / "msvcp140.dll").write_bytes(b"MZ" + bytes(100) + version + bytes(40))
    for name in ("mf.dll", "mfplat.dll", "mfreadwrite.dll") if has_media else ():
        (system / name).touch()
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    assert (remedy or "ready") in run(worker.SET_UP, installation).text
    assert installation.state() == (InstallState.ABSENT if remedy else InstallState.READY)


def test_torch_comes_from_the_users_mirror(installation, monkeypatch, tmp_path):
    write_backend(installation.payload, requires=["torch"])
    monkeypatch.setenv("UV_DEFAULT_INDEX", write_index(tmp_path / "mirror", "torch", "2.13.0"))
    needs = replace(Machine("Linux", "x86_64", (2, 41), False).needs(False), disk_mb=300)
    finding = run(worker.SET_UP, installation, needs)
    assert finding.ok, finding.text
    assert list(installation.environment.rglob("torch.py"))


def test_an_update_leaves_no_download_that_it_no_longer_needs(installation, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_DEFAULT_INDEX", write_index(tmp_path / "mirror", "kernels", "1.0"))
    write_backend(installation.payload, requires=["kernels"])
    assert run(worker.SET_UP, installation).ok and list(installation.folder.rglob("kernels.py"))
    write_backend(installation.payload)
    assert run(worker.SET_UP, installation).ok
    assert not list(installation.folder.rglob("kernels.py"))
    assert outcome(DoctorRun(installation.command, installation.variables)).ok


def test_a_backend_in_blenders_profile_is_taken_over_and_removed(installation, tmp_path):
    assert run(worker.SET_UP, installation).ok
    (installation.folder / "models" / "backbone").touch()
    (installation.folder / "cache" / "downloaded").touch()
    new = installation_in(tmp_path / "local data", former_parent=installation.folder.parent)
    new = replace(new, payload=installation.payload)
    assert new.state() == InstallState.OUTDATED
    assert run(worker.SET_UP, new).ok and new.state() == InstallState.READY
    assert (new.models / "backbone").exists() and (new.cache / "downloaded").exists()
    assert not installation.folder.exists() and installation.payload.exists()


def test_a_folder_that_set_up_did_not_make_is_never_cleared(tmp_path):
    installation = installation_in(tmp_path)
    (installation.folder / "env").mkdir(parents=True)
    (installation.folder / "notes.txt").write_text("mine")
    with pytest.raises(BodycastError, match="set-up did not make"):
        installation.remove()
    assert {each.name for each in installation.folder.iterdir()} == {"env", "notes.txt"}
