"""Whatever happens during a job ends in a message or a recovery."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import addon_utils
import bpy
import pytest
from addon import INPUTS, PACKAGE, PHOTO, finish, module, rigs, session, start, wait_until, wire
from outfits import open_layered

from bodycast_core.options import Playback


def mid_job():
    return session.job.progress.fraction > 0


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize("fraction", [0, 0.01, 0.5, 1])
def test_a_cancelled_job_adds_nothing_and_the_next_one_works(fraction):
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)  # so that a whole answer waits
    start()
    backend = session.backend
    wait_until(lambda: session.job.progress.fraction >= fraction)
    bpy.ops.bodycast.cancel()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert session.notice.text == "Cancelled." and not bpy.ops.bodycast.cancel.poll()
    start()
    finish()
    assert len(rigs()) == 1 and session.backend is backend


def test_opening_a_file_cancels_the_job():
    bpy.context.window_manager.bodycast.photo = str(PHOTO)
    start()
    wait_until(mid_job)
    bpy.ops.wm.read_homefile(use_empty=True)
    assert (
        not bpy.context.window_manager.bodycast.photo and not module("backend.thumbnail")._previews
    )
    assert session.job is None and "another file" in session.notice.text
    assert session.backend.alive and bpy.app.timers.is_registered(module("jobs.runner").poll)


def test_undoing_an_earlier_person_leaves_the_job_running():
    bpy.ops.ed.undo_push()
    start()
    finish()
    start()
    wait_until(mid_job)
    bpy.ops.ed.undo()
    assert not rigs()
    finish()
    assert len(rigs()) == 1 and session.notice is None


def test_a_wrong_token_or_protocol_is_reported(monkeypatch):
    start()
    with monkeypatch.context() as patch:
        patch.setattr(session.backend, "token", "wrong")
        finish()
    assert "token is wrong" in session.notice.text
    monkeypatch.setattr(wire, "PROTOCOL", 0)
    start()
    finish()
    assert "same release" in session.notice.text and not rigs()


def test_a_second_blender_has_its_own_backend_which_dies_with_it_mid_job():
    code = f"""if True:
        import bpy, addon_utils, sys, time
        addon_utils.enable({PACKAGE!r}, default_set=True)
        session = sys.modules[{PACKAGE!r} + ".backend.session"].session
        bpy.ops.bodycast.drop_photos(directory={str(INPUTS)!r}, files=[{{"name": {PHOTO.name!r}}}])
        while not session.job.progress.fraction:
            time.sleep(session.poll())
        print("port", session.backend.port(), session.backend.log_path, flush=True)
        sys.stdin.read()
    """
    pipe = subprocess.PIPE
    start()
    with subprocess.Popen([sys.executable, "-I", "-c", code], stdin=pipe, stdout=pipe) as other:
        line = next(line for line in other.stdout if line.startswith(b"port"))
        _, port, log = line.decode().strip().split(maxsplit=2)
        assert session.backend.port() != int(port) and not refuses_connections(int(port))
        other.kill()
    wait_until(lambda: refuses_connections(int(port)))
    finish()
    assert len(rigs()) == 1 and session.backend.alive
    Path(log).unlink()


def test_a_killed_backend_is_reported_and_restarted():
    start()
    wait_until(mid_job)
    killed = session.backend
    assert killed.token not in " ".join(map(str, killed.process.args))
    killed.process.kill()
    finish()
    assert session.notice.is_error and "backend stopped" in session.notice.text and not rigs()
    killed.log_path.unlink()

    bpy.ops.bodycast.create(filepath=str(PHOTO), kind="FIT")
    assert len(rigs()) == 1

    session.notice, idle = None, session.backend
    os.kill(idle.process.pid, signal.SIGTERM)
    wait_until(lambda: session.notice)
    assert str(idle.log_path) in session.notice.text and session.poll() is None
    idle.log_path.unlink()


def following(rig):
    return module("video.operators").following(rig, INPUTS / "standing.mp4", {}, Playback())


def changing_the_hat(rig):
    record = module("pins.record").FitRecord(rig)
    return module("pins.rebuilding").rebuilding(record, "avatar", {"hat": "cap"})


def from_a_video(_):
    bpy.context.window_manager.bodycast.photo = str(INPUTS / "standing.mp4")
    (task,) = module("create.tasks").tasks_of_panel(bpy.context)
    return task


@pytest.mark.parametrize("task_for", [following, changing_the_hat, from_a_video])
def test_a_videos_job_or_a_rebuild_that_is_cancelled_or_killed_changes_nothing(task_for):
    _, rig, _ = open_layered()
    record = module("pins.record").FitRecord(rig)

    def state():
        kinds = "objects", "meshes", "images", "actions", "movieclips"
        blocks = [{each.session_uid for each in getattr(bpy.data, kind)} for kind in kinds]
        return blocks, record.fields.to_dict(), bpy.context.scene.frame_end

    before, task = state(), task_for(rig)
    session.start(task)
    wait_until(mid_job)
    bpy.ops.bodycast.cancel()
    assert session.notice.text == "Cancelled." and state() == before
    session.start(task)
    wait_until(mid_job)
    killed = session.backend
    killed.process.kill()
    finish()
    assert "backend stopped" in session.notice.text and state() == before
    killed.log_path.unlink()


@pytest.mark.skipif(os.name == "nt", reason="the broken backend is a shell script")
def test_a_backend_that_cannot_start_says_why(tmp_path, monkeypatch):
    broken = tmp_path / "bodycast"
    broken.write_text("#!/bin/sh\necho 'Install libgl1.' >&2\nexit 3\n")
    broken.chmod(0o755)
    monkeypatch.setenv("BODYCAST_BACKEND", str(broken))
    with pytest.raises(RuntimeError, match="exit status 3: Install libgl1"):
        bpy.ops.bodycast.create(filepath=str(PHOTO))
    session.backend.log_path.unlink()


def test_a_job_says_so_if_new_preferences_replace_its_backend():
    system = bpy.context.preferences.system
    start()
    system.use_online_access = False
    try:
        session.new_job(wire.Request("thumbnail", "name"), [PHOTO]).close()
    finally:
        system.use_online_access = True
    finish()
    assert "preferences changed" in session.notice.text and not rigs()


def test_disabling_the_addon_ends_the_backend():
    start()
    backend = session.backend
    addon_utils.disable(PACKAGE)
    backend.process.wait(60)
    assert not backend.log_path.exists() and not dir(bpy.ops.bodycast)
    assert not bpy.app.timers.is_registered(module("jobs.runner").poll)
    addon_utils.enable(PACKAGE)
    assert "create" in dir(bpy.ops.bodycast)
