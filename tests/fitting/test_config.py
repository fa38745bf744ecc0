import pytest

from bodycast.fitting.config import VirtualJoints, load_config
from bodycast_core.errors import BodycastError


def config_of(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my.toml"
    path.write_bytes(text.encode(encoding))
    return load_config(path=path)


def test_a_file_changes_only_what_it_names(tmp_path):
    text = "[weights]\r\npose = 2\r\n[stages.shape]\r\nalternate = false\r\nanneal.mask = 0\r\n"
    config, default = config_of(tmp_path, text, "utf-8-sig"), load_config()
    assert config.weights.pose == 2
    assert not config.stages["shape"].alternate
    assert config.stages["shape"].anneal == default.stages["shape"].anneal | {"mask": 0}
    assert config.silhouette == default.silhouette


def test_virtual_joints_can_be_switched_off(tmp_path):
    config = config_of(tmp_path, "virtual_joints.enabled = false")
    assert set(config.virtual_joints.values()) == {VirtualJoints()}


def test_the_papers_preset_has_the_same_terms():
    paper, default = load_config("kbody"), load_config()
    assert paper.solver == "l-bfgs"
    assert paper.weights == default.weights
    assert [s.anneal for s in paper.stages.values()] == [s.anneal for s in default.stages.values()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[weights]\npoze = 1", "weights.poze is none of"),
        ("weights.pose = -1", "weights.pose must be a number"),
        ("weights.pose = nan", "weights.pose must be a number"),
        ("weights.pose = '1'", "weights.pose must be a number"),
        ("weights = 1", "must be a table"),
        ("stages.shape.rounds = 1.5", "whole number"),
        ("stages.shape.alternate = 1", "true or false"),
        ("stages.shape.free = ['legs']", "not 'legs'"),
        ("solver = 'adam'", "not 'adam'"),
        ("camera.intrinsics = [1, 2]", "4 numbers"),
        ("camera.intrinsics = [0, 0, 1, 1]", "focal lengths"),
        ("silhouette.resolution = 100000", "from 32 to 2048"),
        ("[weights", "my.toml"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    with pytest.raises(BodycastError, match=cause):
        config_of(tmp_path, text)
