"""Naming the Linux packages behind a shared library that OpenCV or bpy cannot find."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import BodycastError

DEBIAN_PACKAGES = (
    "libgl1 libglib2.0-0 libegl1 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 "
    "libxrender1 libxxf86vm1"
)
FEDORA_PACKAGES = (
    "mesa-libGL glib2 mesa-libEGL libSM libX11 libXext libXfixes libXi libxkbcommon "
    "libXrender libXxf86vm"
)


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    """Turn the loader's ImportError into a message that says what to install."""
    try:
        yield
    except ImportError as error:
        if not (missing := re.search(r"(\S+): cannot open shared object file", str(error))):
            raise
        raise BodycastError(
            f"The system library {missing[1]} is missing. Install it with one of:\n"
            f"  sudo apt-get install {DEBIAN_PACKAGES}\n"
            f"  sudo dnf install {FEDORA_PACKAGES}"
        ) from error
