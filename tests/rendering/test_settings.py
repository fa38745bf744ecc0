import re
from dataclasses import asdict
from pathlib import Path

import pytest

from bodycast_core.errors import BodycastError
from synth_renderer.plan import Plan
from synth_renderer.settings import Settings, load_settings

ROOT = Path(__file__).resolve().parents[2]


def test_a_file_overrides_the_preset_and_survives_the_trip_to_a_worker(tmp_path):
    path = tmp_path / "mine.toml"
    text = "[camera]\r\nfocal_mm = 50\r\nframings = {torso = 2}\r\n[light]\r\npoint = [1, 3]\r\n"
    path.write_bytes(text.encode("utf-8-sig"))
    settings = load_settings("facsimile", path)
    assert (settings.camera.focal_mm, settings.light.point) == ((50, 50), (1, 3))
    assert settings.camera.framings == {"whole": 0, "legless": 0, "headless": 0, "torso": 2}
    assert settings.camera.rigs == {"free": 0, "facsimile": 1}
    plan = Plan(seed=4, size=(64, 48), settings=settings, assets=(tmp_path,), textures=tmp_path)
    assert Plan.from_json(plan.to_json()) == plan


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[lens]\nfocal_mm = 1", "'lens' is not among the tables"),
        ("camera.focal = 50", "focal_mm"),
        ("camera = 3", "must be a table"),
        ("camera.focal_mm = [90, 30]", "lowest, highest"),
        ("camera.focal_mm = 5", "between 10 and 600"),
        ("camera.focal_mm = 'long'", "must be a number"),
        ("camera.focal_mm = nan", "must be a number"),
        ("clothes.bag = true", "must be a number"),
        ("photo.samples = 2.5", "whole number"),
        ("pose.kinds = 'flying'", "'flying' is not among"),
        ("pose.kinds = {motion = 0}", "weight above 0"),
        ("[camera", "mine.toml"),
        ("pose.kinds = {motion = 1e308, standing = 1e308}", "must lie between"),
        pytest.param("photo.samples = " + "9" * 400, "mine.toml", id="vast"),
        pytest.param("camera.fill = " + "[" * 3000, "mine.toml", id="deep"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(BodycastError, match=cause):
        load_settings("wild", tmp_path / "mine.toml")


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs" / "research" / "rendering.md").read_text("utf-8")
    words = set(re.findall(r"\w+", manual))
    assert {key for section in asdict(Settings()).values() for key in section} <= words
    assert load_settings("wild", ROOT / "examples" / "person.toml").clothes.bag == 0
