"""What differs on Windows and macOS, as far as it can be tried elsewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from blender_addon.install import folder, places, steps, worker
from blender_addon.install.folder import PAYLOAD, Installation, InstallState
from blender_addon.install.machine import Machine, this_machine
from blender_addon.jobs.process import LoggedProcess
from bodycast_core.errors import BodycastError

ROOT = Path(__file__).parents[2]
WINDOWS = Machine("Windows", "amd64", (10, 0, 22631), False)


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_TORCH_BACKEND"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def on_windows(tmp_path):
    (tmp_path / "digest.txt").touch()
    (tmp_path / "bodycast-1-py3-none-any.whl").touch()
    (tmp_path / "b").mkdir()
    return Installation(tmp_path / "b", tmp_path, windows=True)


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (("Darwin", "x86_64", (23, 1)), "Apple silicon"),
        (("Darwin", "arm64", (22, 6)), "macOS 14"),
        (("Windows", "arm64", (10, 0)), "not Windows on arm64"),
        (("Windows", "amd64", (6, 3)), "Windows 10"),
        (("Linux", "aarch64", (2, 36)), "not Linux on aarch64"),
        (("Linux", "x86_64", (2, 17)), "glibc 2.28"),
        (("Linux", "x86_64", ()), "glibc 2.28"),
        (("FreeBSD", "amd64", (14,)), "not FreeBSD"),
    ],
)
def test_an_unsupported_computer_is_refused(machine, reason):
    with pytest.raises(BodycastError, match=reason):
        Machine(*machine, False).needs(True)


@pytest.mark.parametrize(
    ("machine", "use_nvidia", "build"),
    [
        (("Linux", "x86_64", (2, 28), False), True, "cpu"),
        (("Linux", "x86_64", (2, 41), True), False, "cpu"),
        (("Linux", "x86_64", (2, 41), True), True, "auto"),
        (("Windows", "amd64", (10, 0), False), True, None),
        (("Windows", "amd64", (10, 0), True), True, "auto"),
        (("Darwin", "arm64", (24, 0), False), True, None),
    ],
)
def test_torch_is_the_cpus_unless_a_card_is_there(machine, use_nvidia, build, on_windows):
    needs = Machine(*machine).needs(use_nvidia)
    assert steps.variables(on_windows, needs, {}).get("UV_TORCH_BACKEND") == build
    assert (needs.download_mb > 2000) == (build == "auto")
    own = steps.variables(on_windows, needs, {"UV_TORCH_BACKEND": "xpu", "UV_CACHE_DIR": "/c"})
    assert own["UV_TORCH_BACKEND"] == "xpu" and own["UV_CACHE_DIR"] != "/c"


def test_the_size_is_that_of_the_build_that_a_mirror_has(monkeypatch):
    linux = Machine("Linux", "x86_64", (2, 41), False)
    monkeypatch.setenv("UV_DEFAULT_INDEX", "mirror")
    assert linux.needs(False).download_mb > 2000 > WINDOWS.needs(False).download_mb
    monkeypatch.setenv("UV_TORCH_BACKEND", "cpu")
    assert linux.needs(False).download_mb < 1000


def test_this_computer_is_supported():
    assert this_machine().needs(False).download_mb < 1000


@pytest.mark.parametrize(
    "platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28"]
)
def test_the_pinned_versions_are_complete_and_have_wheels(platform):
    command = [sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", "--no-build"]
    command += ["--python-platform", platform, "--python-version", steps.PYTHON, "--no-header"]
    command += ["--constraints", steps.VERSIONS_FILE, "--excludes", steps.UNUSED_FILE]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_PYTHON_DOWNLOADS": "never"}
    run = subprocess.run(command, cwd=PAYLOAD, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    resolved = re.findall(r"^(?!nvidia|cuda|triton)\S+==\S+", run.stdout, re.MULTILINE)
    assert "torch==2.13.0" in resolved
    assert set(resolved) <= set((PAYLOAD / steps.VERSIONS_FILE).read_text().split())


def test_set_up_takes_a_python_that_the_backend_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"].startswith(f">={steps.PYTHON},")


def test_windows_has_its_own_programs(on_windows):
    programs = [
        Path(step.command[0]).relative_to(on_windows.folder).as_posix()
        for step in steps.fill_environment(on_windows, WINDOWS.needs(False), Path("trial"))
    ]
    assert programs == 2 * ["uv/bin/uv.exe"] + 2 * ["env/Scripts/bodycast.exe"]


@pytest.mark.parametrize("name", ["성준", "Domènech", "x" * 140])
def test_windows_refuses_a_path_that_the_libraries_cannot_open(on_windows, name):
    elsewhere = Installation(on_windows.folder / name, on_windows.payload, windows=True)
    with pytest.raises(BodycastError, match="Choose a folder"):
        steps.check_place(elsewhere)


def test_windows_takes_the_short_name_of_a_profile_that_is_not_ascii(monkeypatch):
    def short_name(path, buffer, size):
        buffer.value = path.replace("Domènech", "DOMNEC~1") if "Users" in path else ""
        return len(buffer.value)

    kernel = SimpleNamespace(kernel32=SimpleNamespace(GetShortPathNameW=short_name))
    monkeypatch.setattr(folder, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(folder.ctypes, "windll", kernel, raising=False)
    assert folder.installation_in(Path("Users/Domènech")).folder.parent == Path("Users/DOMNEC~1")
    assert folder.installation_in(Path("none/Domènech")).folder.parent == Path("none/Domènech")


@pytest.mark.parametrize(
    ("path", "long"),
    [
        (r"C:\a b", r"\\?\C:\a b"),
        (r"\\server\share\a", r"\\?\UNC\server\share\a"),
        (r"\\?\C:\a", r"\\?\C:\a"),
    ],
)
def test_windows_deletes_by_long_paths(path, long):
    assert folder.of_any_length(PureWindowsPath(path), windows=True) == long


@pytest.mark.parametrize("refusals", [1, 10**6])
def test_a_locked_backend_is_waited_for_or_left_whole(on_windows, monkeypatch, refusals):
    installation = Installation(on_windows.folder, on_windows.payload)
    installation.command.parent.mkdir(parents=True)
    installation.command.touch()
    installation.seal()
    rename, tries = Path.rename, iter(range(10**7))

    def locked(path, target):
        if next(tries) < refusals:
            raise PermissionError(13, "The process cannot access the file")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", locked)
    monkeypatch.setattr(folder, "_RELEASE_SECONDS", 0.3 if refusals > 1 else 60)
    if refusals > 1:
        with pytest.raises(BodycastError, match="Close any other Blender"):
            installation.clear()
    else:
        installation.clear()
    assert installation.state() == (InstallState.READY if refusals > 1 else InstallState.ABSENT)


def test_a_program_gets_no_console_window_and_not_blenders_python(monkeypatch):
    popen, flags = subprocess.Popen, []

    def noting(*arguments, creationflags, **options):
        flags.append(creationflags)
        return popen(*arguments, **options)

    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", noting)
    monkeypatch.setenv("PYTHONHOME", "Blender's")
    program = LoggedProcess("test", [sys.executable, "-c", "print('a\\r\\n写真\\r')"])
    assert program.process.wait(60) == 0 and program.last_line() == "写真"
    program.stop()
    assert flags == [0x08000000] and not program.log_path.exists()


@pytest.mark.parametrize("blenders", [True, False])
def test_a_program_gets_the_users_certificates_and_not_blenders(blenders, monkeypatch, tmp_path):
    bundle = Path(sys.prefix if blenders else tmp_path, "lib/site-packages/certifi/cacert.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    code = "import os; print(os.environ.get('SSL_CERT_FILE'))"
    program = LoggedProcess("test", [sys.executable, "-c", code])
    assert program.process.wait(60) == 0
    assert program.last_line() == str(None if blenders else bundle)
    program.stop()


def test_uv_trusts_the_systems_certificates(on_windows):
    assert steps.variables(on_windows, WINDOWS.needs(False), {})["UV_SYSTEM_CERTS"] == "1"


@pytest.mark.parametrize(
    ("system", "variable", "expected"),
    [
        ("win32", "LOCALAPPDATA", "chosen"),
        ("win32", "APPDATA", "AppData/Local"),
        ("darwin", "XDG_DATA_HOME", "Library/Application Support"),
        ("linux", "XDG_DATA_HOME", "chosen"),
        ("linux", "LOCALAPPDATA", ".local/share"),
    ],
)
def test_the_default_folder_is_for_local_data(system, variable, expected, monkeypatch):
    for name in ("LOCALAPPDATA", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(Path.home() / "chosen"))
    monkeypatch.setattr(places, "sys", SimpleNamespace(platform=system))
    assert places.local_data_folder() == Path.home() / expected


def test_a_folder_that_allows_no_junction_is_refused(on_windows, monkeypatch):
    def refuse(*_):
        raise OSError(22, "Incorrect function")  # exFAT's answer

    monkeypatch.setattr(steps, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "_winapi", SimpleNamespace(CreateJunction=refuse))
    with pytest.raises(BodycastError, match=r"exFAT.*Incorrect function"):
        steps.check_place(Installation(on_windows.folder, on_windows.payload))
    assert on_windows.state() == InstallState.ABSENT


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("error: Failed to create Python minor version link directory", "OneDrive"),
        ("Caused by: No space left on device (os error 28)", "disk is full"),
        ("Caused by: invalid peer certificate: UnknownIssuer", "SSL_CERT_FILE"),
    ],
)
def test_the_network_is_not_blamed_for_other_causes(output, cause):
    message = worker._cause(steps.InstallStep("Downloading Python", (), 1), output, 2)
    assert cause in message and "internet" not in message


def test_old_backends_are_found_in_every_blenders_profile(tmp_path):
    old = [
        tmp_path / version / "extensions/.user/user_default/bodycast/bodycast-backend"
        for version in ("4.2", "4.5", "5.0")
    ]
    for each in old:
        (each / "cache").mkdir(parents=True)
    assert places.old_backends(tmp_path, folder.installation_in(tmp_path, old[2].parent)) == old
    chosen = folder.installation_in(old[2].parent, old[2].parent)  # by the preference
    assert chosen.former is None and places.old_backends(tmp_path, chosen) == old[:2]
