"""The commands of a set-up. No host is named: pip and uv use their defaults, or the user's."""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bodycast_core.errors import BodycastError

from .folder import DIGEST_FILE, Installation
from .machine import Requirements

UV = "uv>=0.14,<0.15"
PYTHON = "3.11"
PIP_FILE, SAMPLE_FILE = "pip.pyz", "sample.jpg"
VERSIONS_FILE, UNUSED_FILE = "versions.txt", "unused.txt"
NO_LINKS = (
    "The backend's Python needs links, which this folder does not allow. Choose one outside "
    "OneDrive, on a drive that is neither exFAT nor FAT32."
)

_UV_MB, _PYTHON_MB, _MODELS_MB = 50, 100, 190  # on disk
_TRIAL_MB = 200  # it writes little, but takes as long as that much
_LONGEST_FOLDER = 135  # on Windows, for Python to import PyTorch's deepest module


@dataclass(frozen=True)
class InstallStep:
    label: str
    command: tuple[str | Path, ...]
    megabytes: float  # that it adds to the folder, which is how its progress is told
    downloads: bool = True


def check_place(installation: Installation) -> None:
    """Refuse, before anything is downloaded, a folder that the backend could not work in."""
    folder = installation.folder
    if not (installation.payload / DIGEST_FILE).exists():
        raise BodycastError("This copy of the add-on carries no backend. Install it from its zip.")
    if installation.windows and (not str(folder).isascii() or len(str(folder)) > _LONGEST_FOLDER):
        raise BodycastError(
            "On Windows, the backend's libraries need a short path without accents or other "
            "scripts. Choose a folder for it, such as C:\\Tools."
        )
    with tempfile.TemporaryDirectory(dir=folder) as trial:
        (target := Path(trial, "target")).mkdir()
        try:
            _link_folder(target, link := Path(trial, "link"))
            list(link.iterdir())  # OneDrive's driver refuses only to follow it
        except OSError as error:
            raise BodycastError(f"{NO_LINKS} ('{folder}': {error.strerror})") from error


def _link_folder(target: Path, link: Path) -> None:
    """Make the kind of link that uv makes to its Python."""
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    else:
        link.symlink_to(target)


def check_room(installation: Installation, needs: Requirements) -> None:
    folder = installation.folder
    free = shutil.disk_usage(folder).free / 1e6
    if free < needs.disk_mb and free < (missing := needs.disk_mb - installation.megabytes()):
        raise BodycastError(
            f"The backend needs {size_text(missing)} in '{folder}', where "
            f"{size_text(free)} are free. Make room, or choose another folder (after Remove, in "
            "the add-on's preferences, if set-up has begun)."
        )


def size_text(megabytes: float) -> str:
    return f"{megabytes:.0f} MB" if megabytes < 1000 else f"{megabytes / 1000:.1f} GB"


def fetch_uv(target: Path) -> InstallStep:
    """Fetch uv with the zip's own pip, since some builds of Blender have none."""
    python = sys.executable, "-I", "-B", PIP_FILE
    options = "--no-user", "--no-cache-dir", "--no-compile", "--only-binary=:all:", "--no-input"
    command = *python, "install", *options, "--target", target, UV
    return InstallStep("Downloading the installer", command, _UV_MB)


def fill_environment(
    installation: Installation, needs: Requirements, trial: Path
) -> list[InstallStep]:
    """Install the packages, from the payload's folder: uv would split a path at a space."""
    uv, environment, bodycast = installation.uv, installation.environment, installation.command
    wheel = next(installation.payload.glob("*.whl")).name
    venv = uv, "venv", "--no-project", "--python", PYTHON, environment
    pins = "--constraints", VERSIONS_FILE, "--excludes", UNUSED_FILE
    install = uv, "pip", "install", "--python", environment, "--no-build", *pins, wheel
    libraries = needs.disk_mb - _UV_MB - _PYTHON_MB - _MODELS_MB
    # The trial leaves Python's and numba's caches full, so the user's first photo is quick.
    avatar = bodycast, "avatar", SAMPLE_FILE, "--output", trial
    return [
        InstallStep("Downloading Python", venv, _PYTHON_MB),
        InstallStep("Downloading the libraries", install, libraries),
        InstallStep("Downloading the networks", (bodycast, "doctor", "--mend"), _MODELS_MB, False),
        InstallStep("Making a trial avatar", avatar, _TRIAL_MB, False),
    ]


def forget_downloads(installation: Installation, packages: list[str]) -> InstallStep:
    """Clear these packages, which must be some, from the cache. Installed files stay."""
    return InstallStep(
        "Clearing old downloads", (installation.uv, "cache", "clean", *packages), 0, False
    )


def variables(
    installation: Installation, needs: Requirements, own: dict[str, str]
) -> dict[str, str]:
    """The steps' environment. The user's `own` may choose the sources, but not the places."""
    choices = {"UV_PYTHON_PREFERENCE": "only-managed", "UV_HTTP_TIMEOUT": "120"}
    choices["UV_SYSTEM_CERTS"] = "1"  # on Linux, uv would not trust a company's certificates
    if needs.torch_backend:
        choices["UV_TORCH_BACKEND"] = needs.torch_backend
    fixed = {
        "UV_CACHE_DIR": str(installation.cache),
        "UV_PYTHON_INSTALL_DIR": str(installation.folder / "python"),
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PYTHONDONTWRITEBYTECODE": "",
        "NO_COLOR": "1",
    }
    return choices | own | fixed | installation.variables
