from pathlib import Path

import pytest

bpy = pytest.importorskip("bpy", reason="the renderer needs the render extra")


@pytest.fixture(scope="session")
def assets(shared):
    return shared / "assets"


@pytest.fixture(scope="session")
def renderer(tmp_path_factory):
    from synth_renderer.rendering.cycles import CyclesRenderer

    return CyclesRenderer(4, tmp_path_factory.mktemp("studio"), "cpu")


@pytest.fixture(scope="session")
def write_png():
    from PIL import Image

    def write(path: Path, pixels):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
        return path

    return write
