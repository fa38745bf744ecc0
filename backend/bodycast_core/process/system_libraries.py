"""The libraries that Linux or Windows must supply, and what to install if one is missing."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import BodycastError

DEBIAN_PACKAGES = (
    "libgl1 libglib2.0-0 libegl1 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 "
    "libxrender1 libxxf86vm1"
)
FEDORA_PACKAGES = (
    "mesa-libGL glib2 mesa-libEGL libSM libX11 libXext libXfixes libXi libxkbcommon "
    "libXrender libXxf86vm"
)

_OLDEST_CPP_RUNTIME = (14, 40)  # with an older one, PyTorch fails to start with WinError 1114
_VERSION_RESOURCE = re.compile(rb"\xbd\x04\xef\xfe\0\0\x01\0(....)", re.DOTALL)  # VS_FIXEDFILEINFO
_MEDIA_FOUNDATION = ("mf.dll", "mfplat.dll", "mfreadwrite.dll")  # OpenCV imports these
_INSTALL_CPP_RUNTIME = (
    "Install the latest Microsoft Visual C++ Redistributable for x64, from "
    "https://aka.ms/vs/17/release/vc_redist.x64.exe"
)
_INSTALL_MEDIA_FOUNDATION = (
    "Add the Media Feature Pack, under Optional features in Windows' settings, and restart."
)


def check_windows_libraries() -> None:
    """Raise if this is a Windows that lacks what PyTorch, numba or MediaPipe import.

    It reads the system's files. Loading them would find the copies that Blender carries.
    """
    if not (root := os.environ.get("SYSTEMROOT")):
        return
    system, problems = Path(root, "System32"), []
    if not (runtime := system / "msvcp140.dll").exists():
        problems.append(f"Windows lacks the C++ runtime. {_INSTALL_CPP_RUNTIME}")
    elif (version := _dll_version(runtime)) and version < _OLDEST_CPP_RUNTIME:
        problems.append(f"Windows' C++ runtime is too old. {_INSTALL_CPP_RUNTIME}")
    if not all((system / name).exists() for name in _MEDIA_FOUNDATION):
        problems.append(f"This Windows lacks Media Foundation. {_INSTALL_MEDIA_FOUNDATION}")
    if problems:
        raise BodycastError("\n".join(problems))


def _dll_version(path: Path) -> tuple[int, ...] | None:
    """The major and the minor number."""
    found = _VERSION_RESOURCE.search(path.read_bytes())
    return struct.unpack("<HH", found[1])[::-1] if found else None


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    """Turn the loader's error into a message that says what to install."""
    try:
        yield
    except (ImportError, OSError) as error:
        if re.search(r"DLL load failed|WinError (126|1114)\b", str(error)):
            check_windows_libraries()
            raise BodycastError(
                f"A library does not load ({error}).\n{_INSTALL_CPP_RUNTIME}\n"
                "If that does not help, install Bodycast again, or press Repair in Blender."
            ) from error
        missing = re.search(r"(\S+): cannot open shared object file", str(error))
        if not (missing and isinstance(error, ImportError)):
            raise
        raise BodycastError(
            f"The system library {missing[1]} is missing. Install it with one of:\n"
            f"  sudo apt-get install {DEBIAN_PACKAGES}\n"
            f"  sudo dnf install {FEDORA_PACKAGES}"
        ) from error
