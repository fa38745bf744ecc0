"""The zip, and how the add-on finds its backend."""

import os
import subprocess
import sys
from pathlib import Path

import bl_pkg
import bpy
import pytest
from addon import ZIP, BodycastError, module


def test_blender_finds_the_zip_valid():
    tool = Path(bl_pkg.__file__).parent / "cli" / "blender_ext.py"  # `--command extension`
    subprocess.run([sys.executable, tool, "validate", ZIP], check=True)


def test_every_operator_and_field_has_a_tooltip():
    for name in dir(bpy.ops.bodycast):
        assert getattr(bpy.ops.bodycast, name).get_rna_type().description
    for field in bpy.context.window_manager.bodycast.bl_rna.properties:
        if field.is_runtime and not field.is_hidden and field.identifier != "name":
            assert field.description or all(item.description for item in field.enum_items)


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
            assert preferences.backend_command() == commands[0]
        preferences.get().backend_path = str(tmp_path)
        with pytest.raises(BodycastError, match="from the preferences"):
            preferences.backend_command()
    finally:
        preferences.get().backend_path = ""
    assert preferences.backend_command() == commands[1]
    monkeypatch.delenv("BODYCAST_BACKEND")
    assert preferences.backend_command() == commands[2]
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BodycastError, match="not found"):
        preferences.backend_command()
