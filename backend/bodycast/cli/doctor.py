"""`bodycast doctor`: what this installation lacks, and how to mend it."""

import argparse
import base64
import hashlib
import importlib
import platform
import re
import shutil
import sys
from collections.abc import Callable
from importlib import metadata, util
from pathlib import Path
from typing import TYPE_CHECKING

from bodycast_core import __version__
from bodycast_core.errors import BodycastError
from bodycast_core.formats.findings import Finding
from bodycast_core.process.system_libraries import naming_missing_packages

if TYPE_CHECKING:
    from ..networks.hub import Pretrained

_REINSTALL = "Install Bodycast again: in Blender, press Repair in the add-on's preferences."
_MODULE_OF = {"pillow": "PIL", "pyyaml": "yaml"}  # where a library's name does not give it


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bodycast doctor",
        description="Test this installation, and say how to mend what is wrong.",
    )
    parser.add_argument(
        "--mend", action="store_true", help="download each network that is missing or damaged"
    )
    mend = parser.parse_args(argv).mend
    # A round runs only if the one before was sound, as its faults would only echo that one's.
    rounds: list[list[Callable[[], str]]] = [
        [_version, _own_files, _libraries],
        [_device, _renderer, lambda: _backbone(mend), lambda: _perceptual_network(mend)],
        [_models],
    ]
    return 0 if all(all([_passes(check) for check in checks]) for checks in rounds) else 1  # noqa: C419


def _passes(check: Callable[[], str]) -> bool:
    try:
        with naming_missing_packages():
            finding = Finding(check())
    except BodycastError as error:
        finding = Finding(str(error), ok=False)
    except Exception as error:
        finding = Finding(f"{type(error).__name__}: {error!s:.300}\n{_REINSTALL}", ok=False)
    print(finding, flush=True)  # the next check may crash the process
    return finding.ok


def _version() -> str:
    if sys.platform == "win32" and not sys.prefix.isascii():
        raise BodycastError(
            f"MediaPipe cannot open its files in '{sys.prefix}'. "
            "Install Bodycast in a path without accents or other scripts."
        )
    system = f"{platform.system()} {platform.machine()}"
    return f"Bodycast {__version__}, on Python {platform.python_version()} and {system}"


def _own_files() -> str:
    """Check the installed files against the hashes that the installer recorded."""
    for file in metadata.files("bodycast") or []:
        if file.hash is None or file.parts[0] not in ("bodycast", "bodycast_core"):
            continue
        path = Path(str(file.locate()))
        digest = hashlib.new(file.hash.mode, path.read_bytes() if path.is_file() else b"").digest()
        if base64.urlsafe_b64encode(digest).decode().rstrip("=") != file.hash.value:
            raise BodycastError(f"The file {path} is missing or damaged.\n{_REINSTALL}")
    return "The installed files are whole"


def _libraries() -> str:
    requirements = [each for each in metadata.requires("bodycast") or [] if ";" not in each]
    names = [re.split(r"[^\w-]", each)[0] for each in requirements]
    for name in names:
        try:
            with naming_missing_packages():
                importlib.import_module(_MODULE_OF.get(name, name.replace("-", "_")))
        except (ImportError, OSError) as error:
            raise BodycastError(
                f"The library {name} does not load ({error}).\n{_REINSTALL}"
            ) from None
    return f"The {len(names)} libraries load"


def _device() -> str:
    import torch

    from ..networks.devices import cuda_failure

    build = f"PyTorch {torch.__version__}"
    if torch.cuda.is_available():
        if failure := cuda_failure():
            return f"{build} runs on the CPU, as it cannot use the NVIDIA card ({failure})"
        return f"{build} runs on the {torch.cuda.get_device_name()}"
    if not shutil.which("nvidia-smi"):
        return f"{build} runs on the CPU"
    need = "a newer NVIDIA driver" if torch.version.cuda else "PyTorch's CUDA build"
    return f"{build} runs on the CPU. The NVIDIA card would need {need}"


def _renderer() -> str:
    if util.find_spec("bpy"):
        return "Blender's module is there, for `bodycast render`"
    return "`bodycast render` takes --blender here; the add-on's Dataset panel needs nothing"


def _backbone(mend: bool) -> str:
    from ..networks.hub import DINOV2

    return _pretrained("The backbone", DINOV2, mend)


def _perceptual_network(mend: bool) -> str:
    from ..networks.hub import RESNET

    if mend or RESNET.is_cached:
        return _pretrained("Completion's network", RESNET, mend)
    return f"Completion and training download {RESNET.repository} when first used; --mend does now"


def _pretrained(role: str, model: "Pretrained", mend: bool) -> str:
    name = f"{role}, {model.repository} ({model.megabytes} MB),"
    remedy = "Run `bodycast doctor --mend` while online, or press Repair in Blender."
    if not (mend or model.is_cached):
        raise BodycastError(f"{name} is not downloaded.\n{remedy}")
    try:
        model.tensors()
    except BodycastError as error:
        if not model.is_cached:
            raise
        if not mend:
            raise BodycastError(f"{name} is damaged.\n{remedy}") from error
        model.tensors(download_again=True)
    return f"{name} is downloaded"


def _models() -> str:
    from ..job import warm_up

    warm_up()
    return "The body and the networks load"
