import pytest

from bodycast.training.completion.command import main
from bodycast_core.errors import BodycastError


@pytest.mark.parametrize("name", ["weights.safetensors", "samples.png"])
def test_a_new_run_replaces_no_file(name, fixtures, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BodycastError, match="no run to resume"):
        main([str(fixtures / "dataset"), "-o", str(tmp_path), "--steps", "1", "--batch", "1"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}
