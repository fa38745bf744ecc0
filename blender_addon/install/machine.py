"""What this computer needs for the backend, and whether it can have it."""

import platform
import re
import shutil
from dataclasses import dataclass
from functools import cache

from bodycast_core.errors import BodycastError


@dataclass(frozen=True)
class Needs:
    download_mb: int
    disk_mb: int
    torch_backend: str | None  # uv's name for a build. None: the default is the CPU's already


@dataclass(frozen=True)
class _Platform:
    processor: str
    oldest: tuple[int, ...]
    oldest_name: str
    cpu: Needs


_NVIDIA = Needs(3200, 6500, "auto")
_PLATFORMS = {  # those that PyTorch and MediaPipe both have wheels for
    "Windows": _Platform("amd64", (10,), "Windows 10", Needs(520, 1900, None)),
    "Darwin": _Platform("arm64", (23,), "macOS 14", Needs(500, 1900, None)),
    "Linux": _Platform("x86_64", (2, 28), "a Linux with glibc 2.28", Needs(620, 1900, "cpu")),
}


@dataclass(frozen=True)
class Machine:
    system: str  # as `platform.system` names it
    processor: str
    version: tuple[int, ...]  # of Windows, of macOS's kernel, or of glibc
    has_nvidia: bool

    def needs(self, use_nvidia: bool) -> Needs:
        """Raises for a computer that the backend cannot run on."""
        known = _PLATFORMS.get(self.system)
        if (self.system, self.processor) == ("Darwin", "x86_64"):
            reason = "Apple silicon, and Blender's build for it"
        elif known is None or known.processor != self.processor:
            reason = (
                "Windows or Linux on x64, or macOS on Apple silicon, "
                f"not {self.system} on {self.processor}"
            )
        elif self.version < known.oldest:
            reason = f"{known.oldest_name} or later"
        else:
            return _NVIDIA if use_nvidia and self.has_nvidia else known.cpu
        raise BodycastError(
            f"The backend needs {reason}. You can use one on another computer: see the "
            "add-on's preferences."
        )


@cache
def this_machine() -> Machine:
    system = platform.system()
    # macOS may give an old program a false version of itself, but not of its kernel.
    read = {"Linux": lambda: platform.libc_ver()[1], "Darwin": platform.release}
    version = re.findall(r"\d+", read.get(system, platform.version)())
    has_nvidia = shutil.which("nvidia-smi") is not None  # it comes with the driver
    return Machine(system, platform.machine().lower(), tuple(map(int, version)), has_nvidia)
