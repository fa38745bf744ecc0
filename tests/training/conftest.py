import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """A few real renders, from the renderer's built-in assets."""
    folder = tmp_path_factory.mktemp("training") / "données set"
    counts = ["--count", "4", "--validation", "1", "--size", "96x128", "--workers", "1"]
    subprocess.run([sys.executable, "-m", "bodycast", "render", "-o", folder, *counts], check=True)
    return folder
