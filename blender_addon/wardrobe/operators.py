"""The operators on a person's garments."""

from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bodycast_core.errors import BodycastError
from bodycast_core.options import WORN as KIND_OPTIONS

from ..backend.tasks import BackendTask
from ..person import cloth, outfit
from ..person.importer import ScenePerson
from ..person.operators import PersonOperator, selected_rig
from ..person.recolouring import main_colour, recolouring
from ..pins.operators import active_record
from ..pins.rebuild_operators import Rebuilding
from ..scene.bodies import ROLE
from ..ui.properties import FORGET, HIDDEN, REQUEST_OPTIONS, with_properties
from .changes import removing, switching_cloth
from .dressing import check_wearable, dress

TOPIC = "person/outfit"

_PART = {
    "part": StringProperty(
        name="Part", description="A part's name, such as top, or its object's", options=HIDDEN
    )
}
_KINDS = {
    kind: text for name in KIND_OPTIONS for kind, text in REQUEST_OPTIONS[name].choices.items()
}


class _OnOutfit(PersonOperator):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and selected_rig(context).is_editable


def garment_named(rig: Object, name: str) -> Object:
    worn = outfit.worn_by(rig)
    named = [each for each in worn if each.name == name]
    named += [each for each in worn if each[outfit.WORN]["name"] == name]
    if not named:
        names = ", ".join(each[outfit.WORN]["name"] for each in worn) or "none"
        raise BodycastError(f"{rig.name} has no part {name!r}. Their parts are: {names}.")
    return named[0]


def _leave(context: Context, garment: Object) -> None:
    """Keep the person active, and so their panel open, when the active garment goes."""
    if context.active_object == garment:
        context.view_layer.objects.active = (
            outfit.wearing(garment.parent)[0] if garment.parent.hide_get() else garment.parent
        )


@with_properties(_PART)
class BODYCAST_OT_hide_part(_OnOutfit, Operator):
    """Take this off or put it on, in the view, renders and exports. What it covered shows"""

    bl_idname = "bodycast.hide_part"
    bl_label = "Hide Part"

    hide: BoolProperty(name="Hide", description="Or show it again", default=True, options=FORGET)

    def act(self, context: Context, rig: Object) -> None:
        garment = garment_named(rig, self.part)
        _leave(context, garment)
        outfit.set_worn(garment, not self.hide)
        outfit.outfit_changed(rig)


@with_properties(_PART)
class BODYCAST_OT_remove_part(_OnOutfit, Operator):
    """Delete this part. What it covered shows, and a rebuild leaves it out"""

    bl_idname = "bodycast.remove_part"
    bl_label = "Remove Part"

    def act(self, context: Context, rig: Object) -> bool:
        garment = garment_named(rig, self.part)
        _leave(context, garment)
        return self.do(TOPIC, garment, removing(garment))


@with_properties(_PART)
class BODYCAST_OT_recolour_part(_OnOutfit, Operator):
    """Change this part's main colour in the texture. Its folds and its pattern stay"""

    bl_idname = "bodycast.recolour_part"
    bl_label = "Recolour"

    colour: FloatVectorProperty(
        name="Colour",
        description="The new main colour, in sRGB",
        subtype="COLOR_GAMMA",
        min=0,
        max=1,
        options=FORGET,
    )

    def invoke(self, context: Context, _: Event) -> set[str]:
        try:
            self.colour = main_colour(garment_named(selected_rig(context), self.part)).tolist()
        except BodycastError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return context.window_manager.invoke_props_dialog(self, width=200)

    def draw(self, _: Context) -> None:
        self.layout.template_color_picker(self, "colour", value_slider=True)
        self.layout.prop(self, "colour", text="")

    def act(self, _: Context, rig: Object) -> bool:
        garment = garment_named(rig, self.part)
        return self.do(TOPIC, garment, recolouring(garment, tuple(self.colour)))


@with_properties(_PART)
class BODYCAST_OT_make_cloth(_OnOutfit, Operator):
    """Let this swing as cloth below the hips. Play from the first frame to simulate it"""

    bl_idname = "bodycast.make_cloth"
    bl_label = "Cloth"

    enable: BoolProperty(
        name="Enable", description="Or let it follow the bones again", default=True, options=FORGET
    )

    def act(self, _: Context, rig: Object) -> bool:
        garment = garment_named(rig, self.part)
        if garment[outfit.WORN]["label"] not in cloth.HANGING_LABELS:
            raise BodycastError("Cloth is for a skirt, a dress, a coat or a mesh of your own.")
        return self.do(TOPIC, garment, switching_cloth(garment, self.enable))


class BODYCAST_OT_dress(_OnOutfit, Operator):
    """Put the selected meshes on the active person: your own, or another person's garments"""

    bl_idname = "bodycast.dress"
    bl_label = "Dress"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not super().poll(context):
            return False
        cls.poll_message_set("Select a mesh, then Shift-click the person")
        return bool(_new_clothes(context))

    def act(self, context: Context, rig: Object) -> None:
        clothes = _new_clothes(context)
        for mesh in clothes:
            check_wearable(mesh, rig)
        for mesh in clothes:
            dress(mesh, rig)


def _new_clothes(context: Context) -> list[Object]:
    """The selected meshes that are no one's body or scan, and that the person does not wear."""
    rig = selected_rig(context)
    meshes = [each for each in context.selected_objects if each.type == "MESH"]
    return [
        each
        for each in meshes
        if (
            each.parent != rig
            if outfit.WORN in each
            else not (ROLE in each and ScenePerson.of(each))
        )
    ]


class BODYCAST_OT_change_kind(Rebuilding, Operator):
    """Rebuild the avatar with this kind of garment"""

    bl_idname = "bodycast.change_kind"
    bl_label = "Change Kind"

    part: EnumProperty(
        name="Part",
        description="What to change",
        items=[(name.upper(), name.title(), REQUEST_OPTIONS[name].help) for name in KIND_OPTIONS],
        options=FORGET,
    )
    kind: EnumProperty(
        name="Kind",
        description="One of that part's kinds",
        items=[
            (kind.upper(), kind.title(), text)
            for kind, text in (_KINDS | {"none": "Without it"}).items()
        ],
        options=FORGET,
    )

    @classmethod
    def description(cls, _: Context, properties: "BODYCAST_OT_change_kind") -> str:
        text = REQUEST_OPTIONS[properties.part.lower()].choices.get(properties.kind.lower())
        return f"{text}. This rebuilds the avatar"

    def task(self, context: Context) -> BackendTask:
        name, kind = self.part.lower(), self.kind.lower()
        REQUEST_OPTIONS[name].check(kind)
        present = kinds_of(active_record(context).rig)
        return self.rebuilding(context, "avatar", {name: kind}, **present)


def kinds_of(rig: Object) -> dict[str, str]:
    """The kinds of the parts that a person has, by their options' names."""
    return dict(filter(None, map(kind_of, outfit.worn_by(rig))))


def kind_of(garment: Object) -> tuple[str, str] | None:
    """The option that chooses a garment's kind, and its value, if a rebuild makes that garment."""
    label, kind = garment[outfit.WORN]["label"], garment[outfit.WORN]["kind"]
    others = {each[outfit.WORN]["label"] for each in outfit.own_garments(garment.parent).values()}
    if label == "trousers" and others & {"skirt", "dress"}:
        return None  # they are leggings, which follow the photo
    if label in REQUEST_OPTIONS["legwear"].choices:
        label, kind = "legwear", label
    if label == "top" and kind:
        label = "collar"
    is_chosen = (
        ROLE in garment and label in KIND_OPTIONS and kind in REQUEST_OPTIONS[label].choices
    )
    return (label, kind) if is_chosen else None
