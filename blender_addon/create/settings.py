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
from bodycast_core.formats.photo_files import SUFFIXES
from bodycast_core.options import ATLAS_SIZES, FOCAL_MM, SIZE_METRES

from ..backend.session import session
from ..person.importer import metres_per_unit
from .tasks import EVERYONE, photos_named

FORGET = {"SKIP_SAVE"}  # or an operator would reuse the last call's values
HIDDEN = {"HIDDEN", "SKIP_SAVE"}

PHOTO_FILTER = StringProperty(
    default=";".join(f"*{suffix}" for suffix in sorted(SUFFIXES)), options=HIDDEN
)
THUMBNAILS = EnumProperty(items=[("THUMBNAIL", "Thumbnails", "", 3)], options=HIDDEN)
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
GENDER = EnumProperty(
    name="Gender",
    description="Which body shapes the fit expects",
    items=[
        ("NEUTRAL", "Neutral", "Any adult"),
        ("FEMALE", "Female", "Expect a woman's build"),
        ("MALE", "Male", "Expect a man's build"),
    ],
    options=FORGET,
)
DETAIL_MM = FloatProperty(
    name="Detail (mm)",
    description="The distance between the scan's vertices. Larger gives a lighter mesh",
    default=3,
    min=1,
    max=20,
    step=50,
    precision=1,
    options=FORGET,
)
SURFACE = EnumProperty(
    name="Surface",
    description="How the scan's front and back meet",
    items=[
        ("CLOSED", "Closed", "Front and back joined into a watertight surface"),
        ("SHEETS", "Sheets", "The raw front and back, with an open seam between them"),
    ],
    options=FORGET,
)
ATLAS = EnumProperty(
    name="Texture",
    description="The size of the avatar's texture",
    items=[
        ("AUTO", "Automatic", "As large as the photo's detail calls for"),
        *((str(side), f"{side} px", f"{side} × {side} pixels") for side in ATLAS_SIZES),
    ],
    options=FORGET,
)
COMPLETION = BoolProperty(
    name="Complete",
    description="Where the photo cuts the person off, have a generator imagine the rest. Slower",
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
SIZE_DESCRIPTIONS = {
    "height": "From the soles to the crown, without shoes or hair",
    "chest": "Round the bare chest, where it is fullest",
    "waist": "Round the bare waist, where it is narrowest",
    "hips": "Round the bare seat, where it is fullest",
    "inseam": "From the soles to the crotch",
}

_USUAL_METRES = {"height": 1.7, "chest": 0.95, "waist": 0.8, "hips": 1.0, "inseam": 0.78}
# Blender keeps no copy of the texts that a callback gives it, so they live here.
_PEOPLE = [(str(n), str(n), f"The person in box {n}", n - 1) for n in range(1, 100)]
_ALL = (str(EVERYONE), "All", "Everyone in the photo, standing as they do there", len(_PEOPLE))


def _photo_changed(self: "BodycastSettings", _: Context) -> None:
    self.more_photos.clear()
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
            session.show_photo(photos[0])


def _people(self: "BodycastSettings", _: Context | None) -> list[tuple[str, str, str, int]]:
    return [*_PEOPLE[: max(session.people if self.photo_count == 1 else 1, 1)], _ALL]


class BodycastSettings(PropertyGroup):
    photo: StringProperty(
        name="Photo",
        description="A JPEG, PNG, WebP, HEIC, AVIF or TIFF photo, or a folder of them",
        update=_photo_changed,
    )
    photo_count: IntProperty(options={"HIDDEN"})
    more_photos: CollectionProperty(type=OperatorFileListElement, options={"HIDDEN"})
    person: EnumProperty(
        name="Person", description="Whom to make; 1 is the most prominent", items=_people
    )
    kind: KIND
    detail_mm: DETAIL_MM
    surface: SURFACE
    atlas: ATLAS
    completion: COMPLETION
    body: BODY
    gender: GENDER
    use_focal_mm: BoolProperty(
        name="Known Focal Length",
        description="Give the lens. Without it, it is read from the photo or estimated",
    )
    focal_mm: FloatProperty(
        name="Focal Length",
        description="The lens's 35 mm equivalent",
        unit="CAMERA",
        default=50,
        min=FOCAL_MM[0],
        max=FOCAL_MM[1],
        step=100,
        precision=1,
    )
    use_camera: USE_CAMERA
    show_pins: BoolProperty(options={"HIDDEN"})


def _size_fields(name: str) -> dict[str, Any]:
    """A size's checkbox, its metres, and the field that shows those in the scene's units."""
    default, (low, high) = _USUAL_METRES[name], SIZE_METRES[name]
    stored = f"{name}_metres"

    def get(self: BodycastSettings) -> float:
        return getattr(self, stored) / metres_per_unit(bpy.context)

    def set_(self: BodycastSettings, units: float) -> None:
        setattr(self, stored, units * metres_per_unit(bpy.context))

    why = "Without it, scale is a guess" if name == "height" else "The fit then meets it"
    return {
        f"use_{name}": BoolProperty(
            name=f"Known {name.title()}", description=f"Give the person's {name}. {why}"
        ),
        stored: FloatProperty(default=default, min=low, max=high, options={"HIDDEN"}),
        name: FloatProperty(
            name=name.title(),
            description=SIZE_DESCRIPTIONS[name],
            unit="LENGTH",
            step=1,
            precision=3,
            get=get,
            set=set_,
        ),
    }


for _name in SIZE_METRES:
    BodycastSettings.__annotations__.update(_size_fields(_name))


def register() -> None:
    bpy.utils.register_class(BodycastSettings)
    bpy.types.WindowManager.bodycast = PointerProperty(type=BodycastSettings)


def unregister() -> None:
    del bpy.types.WindowManager.bodycast
    bpy.utils.unregister_class(BodycastSettings)
