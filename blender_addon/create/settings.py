"""The panel's fields. The window manager holds them, so undo and saved files leave them out."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, OperatorFileListElement, PropertyGroup

from bodycast_core.errors import BodycastError
from bodycast_core.options import DETAIL_MM, SIZE_METRES

from ..backend.session import session
from ..scene.axes import metres_per_unit
from ..ui.properties import (
    BODY,
    KIND,
    REQUEST_OPTIONS,
    USE_CAMERA,
    option_property,
    option_values,
    with_properties,
)
from .tasks import EVERYONE, OPTIONAL_NUMBERS, PANEL_OPTIONS, VIDEO_OPTIONS, photos_named

_USUAL = {"height": 1.7, "chest": 0.95, "waist": 0.8, "hips": 1.0, "inseam": 0.78, "focal_mm": 50}
# Blender keeps no copy of the texts that a callback gives it, so they live here.
_PEOPLE = [(str(n), str(n), f"The person in box {n}", n - 1) for n in range(1, 100)]
_ALL = (str(EVERYONE), "All", "Everyone in the photo, standing as they do there", len(_PEOPLE))


def _photo_changed(self: "BodycastSettings", context: Context) -> None:
    self.more_photos.clear()
    for name in VIDEO_OPTIONS:
        self.property_unset(name)
    _show_photo(self, context)


def _show_photo(self: "BodycastSettings", _: Context) -> None:
    self.property_unset("person")
    self.photo_count = 0
    session.show_photo(None)
    if self.photo:
        try:
            photos = photos_named(self.photo)
        except BodycastError as error:
            session.fail(error)
        else:
            self.photo_count = len(photos)
            session.show_photo(photos[0], **option_values(self, VIDEO_OPTIONS))


def _people(self: "BodycastSettings", _: Context | None) -> list[tuple[str, str, str, int]]:
    return [*_PEOPLE[: max(session.people if self.photo_count == 1 else 1, 1)], _ALL]


def _fields(name: str) -> dict[str, Any]:
    """Make an option's field. A number that may be unknown gets a checkbox too."""
    if name == "detail_mm":
        return {name: option_property(name, default=DETAIL_MM["scan"])}
    if name not in OPTIONAL_NUMBERS:
        return {name: option_property(name)}
    option, stored = REQUEST_OPTIONS[name], f"{name}_metres"
    low, high = OPTIONAL_NUMBERS[name]
    value = {"default": _USUAL.get(name, low), "min": low, "max": high}
    text = {"name": option.label, "description": option.help}
    use = BoolProperty(name=f"Known {option.label}", description=f"Give it. {option.help}")
    if name not in SIZE_METRES:
        unit = "CAMERA" if option.unit == "mm" else "NONE"
        number = FloatProperty(unit=unit, step=100, precision=1, **value, **text)
        return {f"use_{name}": use, name: number}

    def get(self: PropertyGroup) -> float:
        return getattr(self, stored) / metres_per_unit(bpy.context)

    def set_(self: PropertyGroup, units: float) -> None:
        setattr(self, stored, units * metres_per_unit(bpy.context))

    return {
        f"use_{name}": use,
        stored: FloatProperty(options={"HIDDEN"}, **value),
        name: FloatProperty(unit="LENGTH", step=1, precision=3, get=get, set=set_, **text),
    }


@with_properties({name: option_property(name, update=_show_photo) for name in VIDEO_OPTIONS})
@with_properties({key: each for name in PANEL_OPTIONS for key, each in _fields(name).items()})
class BodycastSettings(PropertyGroup):
    photo: StringProperty(
        name="Photo",
        description="A JPEG, PNG, WebP, HEIC, AVIF or TIFF photo, a folder of them, or a video",
        update=_photo_changed,
    )
    photo_count: IntProperty(options={"HIDDEN"})
    more_photos: CollectionProperty(type=OperatorFileListElement, options={"HIDDEN"})
    person: EnumProperty(
        name="Person", description="Whom to make; 1 is the most prominent", items=_people
    )
    kind: KIND
    body: BODY
    use_camera: USE_CAMERA
    show_pins: BoolProperty(options={"HIDDEN"})


def register() -> None:
    bpy.types.WindowManager.bodycast = PointerProperty(type=BodycastSettings)


def unregister() -> None:
    del bpy.types.WindowManager.bodycast
