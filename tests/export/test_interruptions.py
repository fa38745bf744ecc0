"""Tracks, clips and presets on a full disk, and a command that is stopped half-way."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from bodycast_core.process.scratch import clear_abandoned

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mounts and signals")

FILLER = """
import dataclasses, json, pathlib, shutil, sys, tempfile
import bodycast
from bodycast_core.motion import read_motion
from bodycast_core.motion.mapping import read_bone_map, write_bone_map
from bodycast_core.motion.track import Track
saved, disk = map(pathlib.Path, sys.argv[1:])
shutil.copy(saved / "bones.json", disk)
track = dataclasses.replace(Track.load(saved / "motion.npz"), edits={})  # so it may be replaced
bodycast.save(track, disk)
for name in ("a.fbx", "a.glb", "a.vrm", "a.bvh"):
    (disk / name).write_text("older")

def read_clip():
    tempfile.tempdir = str(disk)
    read_motion(disk / "a.fbx")

def attempt(work, room):
    (disk / "filler").unlink(missing_ok=True)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
    contents = lambda: {path: path.is_file() and path.read_bytes() for path in disk.rglob("*")}
    before = contents()
    try:
        work()
    except bodycast.BodycastError as error:
        print(json.dumps([str(error), contents() == before]))

for room in (0, 8192):
    attempt(lambda: bodycast.save(track, disk), room)
    for name in ("a.glb", "a.bvh"):
        attempt(lambda: bodycast.animate(saved, "walk", disk / name), room)
    attempt(lambda: bodycast.save_as(saved, disk / "a.vrm"), room)
attempt(lambda: bodycast.animate(saved, "walk", disk / "a.fbx", engine="unity"), 100_000)
attempt(lambda: write_bone_map(disk / "bones.json", read_bone_map(saved / "bones.json")), 4096)
attempt(read_clip, 4096)
"""


def on_small_disk(disk, size):
    """The start of a command that sees a disk of so many bytes in this new folder."""
    disk.mkdir()
    script = f'mount -t tmpfs -o size={size} small "$0" && exec "$@"'
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if not shutil.which("unshare") or subprocess.run([*start, "true"]).returncode:
        pytest.skip("needs Linux's unshare, and the right to mount a tmpfs within it")
    return start


def test_a_full_disk_is_named_and_all_that_was_on_it_stays(fixtures, tmp_path):
    pytest.importorskip("bpy")
    disk = tmp_path / "disk"
    command = [*on_small_disk(disk, 300_000), sys.executable, "-c", FILLER, fixtures / "0.2.0"]
    outcomes = list(map(json.loads, subprocess.check_output([*command, disk]).splitlines()))
    assert len(outcomes) == 11
    for said, is_kept in outcomes:
        assert is_kept and said.startswith(f"Cannot write {disk}"), said
        assert "No space left" in said or "may be full" in said


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_export_ends_its_blender_and_leaves_the_older_file(fixtures, tmp_path, stop):
    pytest.importorskip("bpy")
    (path := tmp_path / "a.fbx").write_text("older")
    arguments = ["animate", fixtures / "0.2.0", "walk", "--for", "unity", "-o", path]
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    line = [sys.executable, "-m", "bodycast", *arguments]
    with psutil.Popen(line, env=variables, preexec_fn=heed) as command:
        # The textures are written before the FBX. Unlike `rglob`, this bears folders that vanish.
        while not any(".png" in name for *_, names in os.walk(tmp_path) for name in names):
            assert command.poll() is None
            time.sleep(0.01)
        children = command.children()
        command.send_signal(getattr(signal, stop))
    assert command.returncode in (130, -signal.SIGKILL) and children
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    clear_abandoned(tmp_path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "older"
