"""The zip, the set-up's buttons, and how the add-on finds its backend."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import bl_pkg
import bpy
import pytest
from addon import INPUTS, PACKAGE, PHOTO, ZIP, BodycastError, module, rigs, session, wire
from recorder import Recorder, drawn

choice = module("backend.choice")


@pytest.fixture(autouse=True)
def local_data(tmp_path, monkeypatch):
    """Keep the tests away from a backend that this computer's user has set up."""
    for name in ("XDG_DATA_HOME", "LOCALAPPDATA", "HOME"):
        if name != "HOME" or sys.platform == "darwin":
            monkeypatch.setenv(name, str(tmp_path))


def test_blender_finds_the_zip_valid():
    tool = Path(bl_pkg.__file__).parent / "cli" / "blender_ext.py"  # `--command extension`
    subprocess.run([sys.executable, tool, "validate", ZIP], check=True)


def test_the_backend_is_found_by_preference_then_variable_then_path(tmp_path, monkeypatch):
    name = "Scripts/bodycast.exe" if os.name == "nt" else "bin/bodycast"
    commands = [tmp_path / place / ".venv" / name for place in ("my 写真", "variable", "path")]
    for command in commands:
        command.parent.mkdir(parents=True)
        command.touch(0o755)
    preferences = module("preferences")
    monkeypatch.setenv("BODYCAST_BACKEND", str(commands[1]))
    monkeypatch.setenv("PATH", str(commands[2].parent))
    try:
        for setting in (commands[0], *commands[0].parents[:3]):
            preferences.get().backend_path = str(setting)
            assert choice.backend_command() == commands[0]
        preferences.get().backend_path = str(tmp_path)
        with pytest.raises(BodycastError, match="from the preferences"):
            choice.backend_command()
    finally:
        preferences.get().backend_path = ""
    assert choice.backend_command() == commands[1]
    monkeypatch.delenv("BODYCAST_BACKEND")
    assert choice.backend_command() == commands[2]
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BodycastError, match="is absent"):
        choice.backend_command()


def draw_sidebar():
    return drawn(module("create.panel").BODYCAST_PT_main)


def draw_preferences():
    settings = module("preferences").get()
    layout = Recorder([])
    settings.layout, context = layout, SimpleNamespace(region=SimpleNamespace(width=2000))
    context.preferences = bpy.context.preferences
    type(settings).draw(settings, context)
    del settings.layout
    return " ".join(layout.shown)


@pytest.mark.skipif(os.name == "nt", reason="the local wheel of uv is a shell script")
def test_one_button_sets_up_a_backend_and_another_removes_it(monkeypatch, tmp_path):
    """With the zip's own pip and a real uv, from local sources, but a backend of a few lines."""
    for name, value in json.loads((INPUTS / "sources.json").read_text()).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("BODYCAST_BACKEND")
    session.stop_backend()
    system = bpy.context.preferences.system
    installation = choice.installation()
    assert installation.folder.is_relative_to(tmp_path)
    shutil.copytree(INPUTS / "small_backend", installation.payload, dirs_exist_ok=True)

    system.use_online_access = False
    try:
        assert "userpref_allow_online" in draw_sidebar()
        assert choice.backend_variables(installation.command)["HF_HUB_OFFLINE"] == "1"
        with pytest.raises(RuntimeError, match="online access"):
            bpy.ops.bodycast.set_up_backend()
        assert not installation.folder.exists()
    finally:
        system.use_online_access = True
    assert re.search(r"about \d.* [MG]B.*bodycast.set_up_backend", draw_sidebar())

    bpy.context.window_manager.bodycast.photo = str(PHOTO)  # as a drop does
    assert "is absent" in session.notice.text

    assert bpy.ops.bodycast.set_up_backend() == {"FINISHED"}
    assert session.notice is None and "Reading the photo" in draw_sidebar()
    session.stop_backend()
    assert choice.backend_command() == installation.command
    assert "bodycast.create" in draw_sidebar() and "set_up" not in draw_sidebar()
    bpy.ops.bodycast.check_backend()
    assert re.search("repair_backend.*remove_backend.*All is well", draw_preferences())

    assert "Press Remove first" in draw_preferences()

    (installation.payload / "digest.txt").write_text("of the next zip")
    assert "Update Backend" in draw_sidebar()

    bpy.ops.bodycast.remove_backend()
    assert not installation.folder.exists() and "Set Up Backend" in draw_preferences()


def test_the_cpu_is_the_default():
    assert not module("preferences").get().use_nvidia


def test_the_backend_is_outside_blenders_profile_and_one_left_there_is_named(monkeypatch):
    profile = Path(bpy.utils.extension_path_user(PACKAGE, create=True))
    assert not choice.installation().folder.is_relative_to(profile)
    (profile / "bodycast-backend" / "cache").mkdir(parents=True)
    (profile / "bodycast-backend" / "lock").touch()
    assert "old backend" in draw_sidebar()
    with monkeypatch.context() as patch:
        patch.delenv("BODYCAST_BACKEND")
        assert "Update Backend" in draw_sidebar()
    assert "remove_old_backends" in draw_preferences()
    assert bpy.ops.bodycast.remove_old_backends() == {"FINISHED"}
    assert not list(profile.iterdir()) and "remove_old_backends" not in draw_preferences()


def test_a_backend_started_by_hand_is_used_and_left_running(monkeypatch):
    preferences = module("preferences")
    settings, server = preferences.get(), choice.backend_for(session.backend)
    session.backend = None  # from now on it is the user's, and warm if an earlier test ran
    try:
        while not server.port():
            assert server.alive
            time.sleep(0.05)
        monkeypatch.delenv("BODYCAST_BACKEND")
        settings.source, settings.port = "REMOTE", server.port()
        assert "Give the token" in draw_sidebar()
        assert f"--port {server.port()}" in draw_preferences()
        assert preferences.path_for_backend(" ~/models ") == "~/models"
        settings.token = "wrong"
        with pytest.raises(RuntimeError, match="token is wrong"):
            bpy.ops.bodycast.create(filepath=str(PHOTO), kind="FIT")
        settings.token = f" {server.token}\n"
        bpy.ops.bodycast.create(filepath=str(PHOTO), kind="FIT")
        session.stop_backend()
        assert len(rigs()) == 1 and server.alive
        server.stop()
        server.process.wait()
        with pytest.raises(RuntimeError, match=f"answers at {wire.HOST}:{settings.port}"):
            bpy.ops.bodycast.create(filepath=str(PHOTO), kind="FIT")
    finally:
        server.stop()
        session.stop_backend()
        settings.source, settings.token = "LOCAL", ""
