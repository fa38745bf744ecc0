"""Every range that samples are drawn from. The defaults are the `wild` preset.

A preset or a user's TOML file has one table for each section here, with any of its keys.
"""

# ruff: noqa: RUF009  (the calls in the defaults make dataclass fields)

import math
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from bodycast_core.errors import BodycastError
from bodycast_core.formats.textfile import read_text

from .common.rng import Mix, Range

PRESETS = ("wild", "facsimile")
MAX_BYTES = 10**5


def _setting(default: Any, least: float, most: float) -> Any:
    return field(default=default, metadata={"limits": (least, most)})


def _chance(default: float) -> Any:
    return _setting(default, 0, 1)


def _mix(**weights: float) -> Any:
    return field(default_factory=lambda: weights, metadata={"limits": (0, 10**6)})


@dataclass(frozen=True)
class PeopleSettings:
    male: float = _chance(0.47)
    weight: Range = _setting((0.0, 2.0), 0, 2)  # MakeHuman's: 0.5 is average, 1.7 very heavy
    muscle: Range = _setting((0.0, 2.0), 0, 2)  # 0.5 is average, and 1 an athlete's
    pregnant: float = _chance(0.04)  # of the younger women
    age: Range = _setting((0.0, 1.0), 0, 1)  # from a young adult to old
    skin_tone: Range = _setting((0.0, 1.0), 0, 1)  # from the lightest to the darkest
    expression: Range = _setting((0.0, 1.0), 0, 1)
    bald: float = _chance(0.05)
    bystanders: float = _chance(0.12)
    overlapping: float = _chance(0.5)  # the share of bystanders who stand close by
    bystander_count: Range = _setting((1.0, 2.0), 1, 8)
    user_textures: float = _chance(0.5)  # with --textures: the share that wear one
    displacement_metres: float = _setting(0.02, 0, 0.2)  # white in a displacement map


@dataclass(frozen=True)
class PoseSettings:
    kinds: Mix = _mix(
        motion=0.32,
        standing=0.42,
        a_pose=0.04,
        balancing=0.12,
        sitting=0.06,
        lying=0.025,
        inverted=0.015,
    )
    upright: float = _chance(0.55)  # the share of motion frames held to standing and walking
    a_pose_arm_degrees: Range = _setting((12.0, 50.0), 0, 90)  # from the vertical


@dataclass(frozen=True)
class ClothesSettings:
    styles: Mix = _mix(tight=0.16, everyday=0.42, layered=0.42)
    procedural: float = _chance(0.6)  # when the assets offer a garment too
    repaint: float = _chance(0.7)
    patterned: float = _chance(0.38)
    matching: float = _chance(0.2)  # outfits whose parts are mostly of one colour
    shiny: float = _chance(0.12)
    bare_chested: float = _chance(0.15)  # of men; three times as many in tight clothes
    wrinkles: Range = _setting((0.45, 1.6), 0, 4)
    shoes: float = _chance(0.93)
    accessories: float = _chance(0.22)  # each of hat, glasses and neckwear
    bag: float = _chance(0.36)


@dataclass(frozen=True)
class CameraSettings:
    rigs: Mix = _mix(free=1.0, facsimile=0.0)
    focal_mm: Range = _setting((20.0, 135.0), 10, 600)
    frontal: float = _chance(0.62)  # the share of views within frontal_yaw_degrees
    frontal_yaw_degrees: Range = _setting((-75.0, 75.0), -180, 180)
    yaw_degrees: Range = _setting((-180.0, 180.0), -180, 180)
    pitch_degrees: Range = _setting((-25.0, 55.0), -60, 75)  # positive looks down
    roll_degrees: Range = _setting((-25.0, 25.0), -180, 180)
    unusual: float = _chance(0.2)  # views whose pitch and roll are not drawn near level
    fill: Range = _setting((0.42, 0.98), 0.05, 1)  # of the frame, by a whole body
    framings: Mix = _mix(whole=0.72, legless=0.14, headless=0.07, torso=0.07)
    cropped: float = _chance(0.4)  # partial framings cut from a larger photo, off its centre
    # The paper's rig: the body moves and turns before a fixed camera that looks along -z.
    facsimile_focal_pixels: float = _setting(720.0, 100, 20000)  # at 720×960
    facsimile_x: Range = _setting((-0.5, 0.5), -10, 10)
    facsimile_y: Range = _setting((0.0, 0.4), -10, 10)
    facsimile_z: Range = _setting((-2.2, -1.5), -100, -0.8)
    facsimile_x_degrees: Range = _setting((-9.0, 35.0), -90, 90)
    facsimile_y_degrees: Range = _setting((-7.0, 7.0), -180, 180)
    facsimile_z_degrees: Range = _setting((-2.0, 2.0), -180, 180)


@dataclass(frozen=True)
class LightSettings:
    """The lights' ranges. A strength of 1 lights the person as a white sky of radiance 1 would."""

    environment: Range = _setting((0.4, 1.4), 0, 100)
    point: Range = _setting((0.0, 2.0), 0, 100)
    area: Range = _setting((0.0, 2.0), 0, 100)
    point_radius_metres: Range = _setting((0.005, 0.15), 0.001, 2)
    area_size_metres: Range = _setting((0.2, 3.0), 0.01, 20)
    distance_metres: Range = _setting((1.8, 5.0), 1.2, 100)
    azimuth_degrees: Range = _setting((-150.0, 150.0), -180, 180)  # 0 is beside the camera
    elevation_degrees: Range = _setting((0.0, 70.0), -20, 89)
    kelvin: Range = _setting((3000.0, 9000.0), 1500, 20000)
    flash: float = _chance(0.08)  # the point lamp is beside the lens, and the rest is dim
    coloured: float = _chance(0.08)  # of each lamp
    roughness: Range = _setting((0.35, 0.95), 0.05, 1)
    specular: Range = _setting((0.05, 0.5), 0, 1)


@dataclass(frozen=True)
class StageSettings:
    photos: float = _chance(0.6)  # with --backgrounds: the share that show one
    floor: float = _chance(0.72)
    walls: float = _chance(0.62)  # of those with a floor
    clutter: Range = _setting((0.0, 6.0), 0, 20)  # boxes and pillars on the floor
    occluder: float = _chance(0.1)


@dataclass(frozen=True)
class PhotoSettings:
    exposure_stops: Range = _setting((-0.9, 0.6), -5, 5)
    white_balance: Range = _setting((0.55, 1.0), 0, 1)  # the share of the light's cast removed
    contrast: Range = _setting((0.97, 1.2), 0.5, 2)
    jpeg_quality: int = _setting(93, 10, 100)
    samples: int = _setting(4, 1, 4096)  # Cycles' paths a pixel; large subjects get half


@dataclass(frozen=True)
class Settings:
    people: PeopleSettings = PeopleSettings()
    pose: PoseSettings = field(default_factory=PoseSettings)
    clothes: ClothesSettings = field(default_factory=ClothesSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    light: LightSettings = LightSettings()
    stage: StageSettings = StageSettings()
    photo: PhotoSettings = PhotoSettings()


def load_settings(preset: str, config: Path | None = None) -> Settings:
    settings = Settings()
    files = [] if preset == "wild" else [Path(__file__).with_name("presets") / f"{preset}.toml"]
    for path in [*files, *([config] if config else [])]:
        text = read_text(path, MAX_BYTES)
        try:
            settings = overridden(settings, tomllib.loads(text))
        except (ValueError, OverflowError, RecursionError, BodycastError) as error:
            raise BodycastError(f"Cannot use the settings in {path}: {error}") from error
    return settings


def overridden(settings: Settings, tables: dict[str, Any]) -> Settings:
    """The settings with the values of nested tables, each checked."""
    for name, table in tables.items():
        _require_known(name, [each.name for each in fields(settings)], "the tables")
        if not isinstance(table, dict):
            raise BodycastError(f"{name} must be a table, written [{name}].")
        section = getattr(settings, name)
        limits = {each.name: each.metadata["limits"] for each in fields(section)}
        for key, value in table.items():
            _require_known(key, list(limits), f"the keys of [{name}]")
            checked = _checked(f"{name}.{key}", value, getattr(section, key), limits[key])
            section = replace(section, **{key: checked})
        settings = replace(settings, **{name: section})
    return settings


def _checked(name: str, value: Any, default: Any, limits: Range) -> Any:
    """Validate a setting. A range may be one number, and kinds that a mix omits get no weight."""
    if isinstance(default, dict):
        weights = {value: 1.0} if isinstance(value, str) else value
        if not isinstance(weights, dict):
            raise BodycastError(f"{name} must be a name, or a table of names with weights.")
        for kind in weights:
            _require_known(kind, list(default), f"the kinds of {name}")
        mix = {kind: _checked(name, weights.get(kind, 0), 0.0, limits) for kind in default}
        if not any(mix.values()):
            raise BodycastError(f"{name} needs a weight above 0.")
        return mix
    if isinstance(default, tuple):
        ends = value if isinstance(value, list | tuple) else [value, value]
        numbers = tuple(_checked(name, end, 0.0, limits) for end in ends)
        if len(numbers) != 2 or numbers[0] > numbers[1]:
            raise BodycastError(f"{name} must be one number, or [lowest, highest].")
        return numbers
    whole = isinstance(default, int)
    if type(value) not in ((int,) if whole else (int, float)) or not math.isfinite(value):
        raise BodycastError(f"{name} must be a {'whole ' * whole}number, not {value!r}.")
    if not limits[0] <= value <= limits[1]:
        raise BodycastError(f"{name} must lie between {limits[0]} and {limits[1]}, not {value}.")
    return type(default)(value)


def _require_known(name: str, known: list[str], what: str) -> None:
    if name not in known:
        raise BodycastError(f"{name!r} is not among {what}: {', '.join(known)}.")
