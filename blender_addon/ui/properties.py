"""Blender properties made from the core's table of options, and a few that features share."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from bodycast_core.formats.photo_files import SUFFIXES
from bodycast_core.options import EXPORT_OPTIONS, PLAYBACK_OPTIONS, RequestOptions, table_of

from ..preferences import path_for_backend

_Class = TypeVar("_Class", bound=type)

FORGET = {"SKIP_SAVE"}  # or an operator would reuse the last call's values
HIDDEN = {"HIDDEN", "SKIP_SAVE"}
REQUEST_OPTIONS = table_of(RequestOptions)
_TABLE = REQUEST_OPTIONS | EXPORT_OPTIONS | PLAYBACK_OPTIONS
_UNSET = "AUTO"  # the menu's entry for None
_LABELS = {"atlas": "Texture", "game": "Game Preset", "detail_mm": "Detail (mm)"}
_LABELS |= {"start": "Start (s)", "end": "End (s)"}

PHOTO_FILTER = StringProperty(
    default=";".join(f"*{suffix}" for suffix in sorted(SUFFIXES)), options=HIDDEN
)
KIND = EnumProperty(
    name="Result",
    description="What to make",
    items=[
        ("FIT", "Fit", "The bare body under the clothes, rigged"),
        ("SCAN", "Scan", "The clothed surface in detail, with de-lit colours; not rigged"),
        ("AVATAR", "Avatar", "The clothed person, rigged and textured"),
    ],
    default="AVATAR",
    options=FORGET,
)
USE_CAMERA = BoolProperty(
    name="Set Scene Camera",
    description="Look through the photo's camera, and give the render the photo's size",
    default=True,
    options=FORGET,
)
BODY = EnumProperty(
    name="Body",
    description="The body model",
    items=[
        ("OPEN", "Open", "The body that comes with Bodycast"),
        ("SMPLX", "SMPL-X", "Your own licensed SMPL-X file"),
    ],
)


def option_property(name: str, **more: Any) -> Any:
    """Make the property for a row of the table. A number that may be unset is then 0."""
    option = _TABLE[name]
    shared = {"name": _LABELS.get(name, option.label), "options": FORGET, **more}
    shared["description"], default = option.help, shared.pop("default", option.default)
    if option.choices:
        items = [(_UNSET, "Automatic", "Let Bodycast choose")] * (default is None)
        for value, description in option.choices.items():
            label = f"{value} {option.unit}" if option.unit else value.title()
            items.append((str(value).upper(), label, description))
        chosen = _UNSET if default is None else str(default).upper()
        return EnumProperty(items=items, default=chosen, **shared)
    if option.type in (str, Path):
        return StringProperty(default=default or "", **shared)
    if option.type is bool:
        return BoolProperty(default=default, **shared)
    number = FloatProperty if option.type is float else IntProperty
    if default is None:
        shared["description"] = (
            f"{option.help}. Give {option.unit or 'a number'}, or 0 to leave it unset"
        )
        return number(**shared)
    limits = dict(zip(("min", "max"), option.limits or (), strict=False))
    digits = {"step": 50, "precision": 1} if option.type is float else {}
    return number(default=default, **limits, **digits, **shared)


def option_value(name: str, value: Any) -> Any:
    """Turn the value of an `option_property` into the option's own."""
    option = _TABLE[name]
    if option.choices:
        return {str(each).upper(): each for each in option.choices}.get(value)
    if option.type is Path:
        return path_for_backend(value)
    if option.type is float:  # single precision would put a value at its limit just past it
        value = round(value, 6)
    return value or None if option.default is None else value


def scan_detail(panel: Any, kind: str) -> float | None:
    """The panel's detail, which it shows for a scan. Beside an avatar, the default is lighter."""
    return option_value("detail_mm", panel.detail_mm) if kind == "scan" else None


def option_values(owner: Any, names: Iterable[str]) -> dict[str, Any]:
    """Read these options from an operator's properties, or from the panel's."""
    return {name: option_value(name, getattr(owner, name)) for name in names}


def with_properties(properties: Mapping[str, Any]) -> Callable[[_Class], _Class]:
    """Decorate a class to give it these properties too, unless it declares them itself."""

    def add(cls: _Class) -> _Class:
        for name, each in properties.items():
            cls.__annotations__.setdefault(name, each)
        return cls

    return add
