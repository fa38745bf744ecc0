"""The panel's fields. The window manager holds them, so undo and saved files leave them out."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, PointerProperty, StringProperty
from bpy.types import Context, PropertyGroup

from bodycast_core.choices import HEIGHT_METRES

from .importer import metres_per_unit
from .preferences import typed_path
from .session import session

FORGET = {"SKIP_SAVE"}  # or an operator would reuse the last call's values

KIND = EnumProperty(
    name="Result",
    items=[
        ("FIT", "Fit", "The bare body under the clothes, rigged"),
        ("SCAN", "Scan", "The clothed surface in detail, with de-lit colours; not rigged"),
        ("AVATAR", "Avatar", "The rigged body, textured from the photo"),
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
    items=[
        ("CLOSED", "Closed", "Front and back joined into a watertight surface"),
        ("SHEETS", "Sheets", "The raw front and back, with an open seam between them"),
    ],
    options=FORGET,
)
USE_CAMERA = BoolProperty(
    name="Set Scene Camera",
    description="Look through the photo's camera, and give the render the photo's size",
    default=True,
    options=FORGET,
)


def _photo_changed(self: "BodycastSettings", _: Context) -> None:
    session.show_photo(typed_path(self.photo))


def _get_height(self: "BodycastSettings") -> float:
    return self.height_metres / metres_per_unit(bpy.context)


def _set_height(self: "BodycastSettings", units: float) -> None:
    self.height_metres = units * metres_per_unit(bpy.context)


class BodycastSettings(PropertyGroup):
    photo: StringProperty(
        name="Photo",
        description="A JPEG, PNG, WebP, HEIC, AVIF or TIFF photo of one person",
        update=_photo_changed,
    )
    kind: KIND
    detail_mm: DETAIL_MM
    surface: SURFACE
    body: EnumProperty(
        name="Body",
        items=[
            ("OPEN", "Open", "The body that comes with Bodycast"),
            ("SMPLX", "SMPL-X", "Your own licensed SMPL-X file"),
        ],
    )
    gender: GENDER
    use_height: BoolProperty(
        name="Known Height", description="Give the person's height. Without it, scale is a guess"
    )
    height_metres: FloatProperty(
        default=1.7, min=HEIGHT_METRES[0], max=HEIGHT_METRES[1], options={"HIDDEN"}
    )
    height: FloatProperty(
        name="Height",
        description="The person's height, standing, without shoes",
        unit="LENGTH",
        step=1,
        precision=3,
        get=_get_height,
        set=_set_height,
    )
    use_camera: USE_CAMERA


def register() -> None:
    bpy.utils.register_class(BodycastSettings)
    bpy.types.WindowManager.bodycast = PointerProperty(type=BodycastSettings)


def unregister() -> None:
    del bpy.types.WindowManager.bodycast
    bpy.utils.unregister_class(BodycastSettings)
