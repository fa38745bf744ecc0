"""What this computer needs for the backend, and whether it can have it."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from bodycast_core.errors import BodycastError


@dataclass(frozen=True)
class Requirements:
    download_mb: int
    disk_mb: int
    torch_backend: str | None  # uv's name for a build. None: whichever the index has


@dataclass(frozen=True)
class _Platform:
    processor: str
    oldest: tuple[int, ...]
    oldest_name: str
    cpu: Requirements


_NVIDIA = Requirements(3300, 6700, "auto")
_CUDA_13_CAPABILITY, _CUDA_12_6_CAPABILITY = (
    7.5,
    5.0,
)  # the oldest that those builds have kernels for
_NVIDIA_SMI_SECONDS = 30
_PLATFORMS = {  # those that PyTorch and MediaPipe both have wheels for
    "Windows": _Platform("amd64", (10,), "Windows 10", Requirements(650, 2100, None)),
    "Darwin": _Platform("arm64", (23,), "macOS 14", Requirements(620, 2100, None)),
    "Linux": _Platform(
        "x86_64", (2, 28), "a Linux with glibc 2.28", Requirements(760, 2100, "cpu")
    ),
}


@dataclass(frozen=True)
class Machine:
    system: str  # as `platform.system` names it
    processor: str
    version: tuple[int, ...]  # of Windows, of macOS's kernel, or of glibc
    has_nvidia: bool

    def needs(self, use_nvidia: bool) -> Requirements:
        """What set-up would fetch. Raises for a computer that the backend cannot run on."""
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
        elif _torch_comes_from_mirror(os.environ):
            # The default index has PyTorch's CUDA build for Linux, and the CPU's for the rest.
            return replace(_NVIDIA if self.system == "Linux" else known.cpu, torch_backend=None)
        else:
            return _NVIDIA if use_nvidia and self.has_nvidia else known.cpu
        raise BodycastError(
            f"The backend needs {reason}. You can use one on another computer: see the "
            "add-on's preferences."
        )


def _torch_comes_from_mirror(variables: Mapping[str, str]) -> bool:
    """Whether the user names an index and no build. Asked for a build, uv ignores their index."""
    has_mirror = variables.get("UV_DEFAULT_INDEX") or variables.get("UV_INDEX_URL")
    return bool(has_mirror) and not variables.get("UV_TORCH_BACKEND")


def matched_to_card(needs: Requirements) -> Requirements:
    """Choose a build with kernels for the card. uv's "auto" looks at the driver alone."""
    if needs.torch_backend != "auto" or os.environ.get("UV_TORCH_BACKEND"):
        return needs
    capability = _compute_capability()
    if capability < _CUDA_12_6_CAPABILITY:
        raise BodycastError(
            "The NVIDIA card or its driver is too old for PyTorch, or does not answer. "
            "Update the driver, or untick Use NVIDIA Card."
        )
    return needs if capability >= _CUDA_13_CAPABILITY else replace(needs, torch_backend="cu126")


def _compute_capability() -> float:
    """The capability of the newest card, which CUDA puts first. 0 if the driver does not tell."""
    try:
        answer = subprocess.run(
            ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_NVIDIA_SMI_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    return max(map(float, re.findall(rb"^(\d+\.\d+)\s*$", answer, re.MULTILINE)), default=0)


@cache
def this_machine() -> Machine:
    system = platform.system()
    # macOS may give an old program a false version of itself, but not of its kernel.
    read = {"Linux": lambda: platform.libc_ver()[1], "Darwin": platform.release}
    version = re.findall(r"\d+", read.get(system, platform.version)())
    has_nvidia = shutil.which("nvidia-smi") is not None  # it comes with the driver
    return Machine(system, platform.machine().lower(), tuple(map(int, version)), has_nvidia)
