import importlib
from importlib import metadata

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from bodycast import cli
from bodycast.cli import doctor
from bodycast.networks import hub
from bodycast_core.formats.findings import Finding, findings_in


def examine(capsys, *options):
    status = cli.main(["doctor", *options])
    problems = [each.text for each in findings_in(capsys.readouterr().out) if not each.ok]
    assert status == bool(problems)
    return " ".join(problems)


def test_a_sound_installation_has_no_problem(capsys):
    assert examine(capsys, "--mend") == ""


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (ModuleNotFoundError("No module named 'mediapipe'"), "press Repair"),
        (ImportError("libGL.so.1: cannot open shared object file"), "\n  sudo apt-get install"),
        (ImportError("DLL load failed while importing _framework_bindings"), "Visual C++"),
        (OSError("[WinError 126] Error loading c10.dll"), "Visual C++"),
        (OSError("[WinError 1114] A DLL initialization routine failed"), "Visual C++"),
        (SyntaxError("a truncated module"), "press Repair"),
    ],
)
def test_a_library_that_does_not_load_gets_its_remedy(capsys, monkeypatch, error, remedy):
    real = importlib.import_module

    def importing(name, *rest):
        if name == "mediapipe":
            raise error
        return real(name, *rest)

    monkeypatch.setattr(importlib, "import_module", importing)
    assert remedy in examine(capsys)


def test_a_truncated_file_is_named(capsys, monkeypatch, tmp_path):
    (tmp_path / "bodycast-1.dist-info").mkdir()
    (tmp_path / "bodycast").mkdir()
    digest = "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"  # of "abc"
    (tmp_path / "bodycast-1.dist-info/RECORD").write_text(f"bodycast/w,sha256={digest},3\n")
    found = metadata.Distribution.at(tmp_path / "bodycast-1.dist-info")
    monkeypatch.setattr(metadata, "files", lambda _: found.files)
    (tmp_path / "bodycast/w").write_text("abc")
    assert "whole" in doctor._own_files()
    (tmp_path / "bodycast/w").write_text("ab")
    assert "w is missing or damaged" in examine(capsys)


@pytest.mark.parametrize("model", [hub.DINOV2, hub.RESNET], ids=["backbone", "completion"])
def test_a_missing_or_damaged_network_is_named_and_mended(model, capsys, monkeypatch, tmp_path):
    cached, look_up = tmp_path / "model.safetensors", hub.try_to_load_from_cache

    def download(repository, *rest, force_download=False, **options):
        if repository != model.repository:
            return real_download(repository, *rest, **options)
        if force_download or not cached.exists():
            save_file({"ones": torch.ones(3)}, cached)
        return str(cached)

    def in_cache(repository, *rest, **options):
        if repository != model.repository:
            return look_up(repository, *rest, **options)
        return str(cached) if cached.exists() else None

    real_download = hub.hf_hub_download
    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "try_to_load_from_cache", in_cache)
    monkeypatch.setattr(doctor, "_models", lambda: "Not loaded here")
    assert ("not downloaded" in examine(capsys)) == (model is hub.DINOV2) and not cached.exists()
    assert examine(capsys, "--mend") == "" and cached.exists()
    cached.write_bytes(b"cut short")
    assert "is damaged" in examine(capsys)
    assert examine(capsys, "--mend") == "" and model.tensors()["ones"].sum() == 3


LINES = st.lists(st.text(st.characters(categories="LNP") | st.just(" ")), min_size=1, max_size=3)


@given(
    st.lists(st.builds(Finding, LINES.map("\n".join), st.booleans()), max_size=4),
    st.sampled_from(["\n", "\r\n"]),
)
def test_findings_are_read_back_from_among_other_output(findings, newline):
    output = "".join(f"W0000 a library's noise\n{finding}\n" for finding in findings)
    assert findings_in(output.replace("\n", newline)) == findings
