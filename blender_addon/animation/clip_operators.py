"""The operators that load clips, and that correct their bone mapping."""

from pathlib import Path
from typing import ClassVar

from bpy.path import ensure_ext
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bodycast_core.errors import BodycastError
from bodycast_core.formats.video_files import is_video
from bodycast_core.motion import MOTION_SUFFIXES
from bodycast_core.motion.mapping import BoneMap, read_bone_map, write_bone_map
from bodycast_core.options import PLAYBACK_OPTIONS, Playback

from ..person.importer import ScenePerson
from ..person.operators import PersonFileOperator, PersonOperator
from ..preferences import typed_path
from ..ui.properties import FORGET, HIDDEN, option_property, option_values, with_properties
from . import loading, mapping_state
from .reading import Order

_PLAYBACK = {name: option_property(name) for name in PLAYBACK_OPTIONS}
_MAPPING = StringProperty(
    name="Bone Mapping",
    description="The path of a saved bone mapping. Without one, the bones are found",
    options=FORGET,
)
_MAPPING_FILE = StringProperty(
    name="Bone Mapping", description="A .json file of bones by joint", subtype="FILE_PATH"
)
_JSON_FILTER = StringProperty(default="*.json", options=HIDDEN)


def _load(operator: Operator, rig: Object, order: Order) -> bool:
    """Load a clip: in the background if a user asked, which gives true, or else at once."""
    if operator.is_pressed and loading.can_load_in_background(order):
        loading.start_loading(rig, order)
        return True
    for notice in loading.load(rig, order):
        if notice.is_warning:
            operator.report({"WARNING"}, notice.text)
    return False


def _order(operator: Operator, clip: str, is_armature: bool = False) -> Order:
    file = typed_path(getattr(operator, "mapping", ""))
    playback = Playback(**option_values(operator, PLAYBACK_OPTIONS))
    return Order(clip, playback, is_armature, read_bone_map(file).bones if file else None)


def _chosen_path(operator: Operator, what: str) -> Path:
    path = typed_path(operator.filepath)
    if path is None:
        raise BodycastError(f"Choose a {what} file first.")
    return path


@with_properties(_PLAYBACK | {"mapping": _MAPPING})
class BODYCAST_OT_load_motion(PersonFileOperator, Operator):
    """Animate the person with a BVH, FBX, glTF, AMASS or SMPL-X clip, or pose them from a file"""

    bl_idname = "bodycast.load_motion"
    bl_label = "Load Motion"

    filepath: StringProperty(
        name="Motion", description="A clip or a single pose", subtype="FILE_PATH"
    )
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in MOTION_SUFFIXES), options={"HIDDEN"}
    )

    def act(self, _: Context, rig: Object) -> bool:
        if is_video(path := _chosen_path(self, "motion")):
            raise BodycastError(f"'{path.name}' is a video: use Motion from Video.")
        return _load(self, rig, _order(self, str(path)))


@with_properties(_PLAYBACK)
class BODYCAST_OT_play_clip(PersonOperator, Operator):
    """Animate the person with a clip that comes with Bodycast"""

    bl_idname = "bodycast.play_clip"
    bl_label = "Play Clip"

    clip: EnumProperty(
        name="Clip",
        description="Which clip to key",
        items=[
            ("IDLE", "Idle", "Stand, breathe and shift weight"),
            ("WALK", "Walk", "Take eight steps"),
        ],
    )

    def act(self, _: Context, rig: Object) -> None:
        loading.load(rig, _order(self, self.clip.lower()))


def _other_armatures(_: object, context: Context, __: str) -> list[str]:
    armatures = [each for each in context.scene.objects if each.type == "ARMATURE"]
    return [each.name for each in armatures if ScenePerson.of(each) is None]


@with_properties(_PLAYBACK | {"mapping": _MAPPING})
class BODYCAST_OT_retarget(PersonOperator, Operator):
    """Copy the animation of any humanoid armature in the scene"""

    bl_idname = "bodycast.retarget"
    bl_label = "Retarget from Armature"

    source: StringProperty(
        name="Source", description="The armature to copy from", search=_other_armatures
    )

    def invoke(self, context: Context, _: Event) -> set[str]:
        names = _other_armatures(self, context, "")
        if not names:
            self.report({"ERROR"}, "The scene has no other armature. Import one first.")
            return {"CANCELLED"}
        self.source = self.source if self.source in names else names[0]
        return context.window_manager.invoke_props_dialog(self)

    def act(self, _: Context, rig: Object) -> bool:
        return _load(self, rig, _order(self, self.source, is_armature=True))


class _MappingOperator(PersonOperator):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and bool(mapping_state.current().order)


class BODYCAST_OT_apply_mapping(_MappingOperator, Operator):
    """Load the clip again, with the bones as they are mapped here"""

    bl_idname = "bodycast.apply_mapping"
    bl_label = "Apply"

    def act(self, _: Context, rig: Object) -> bool:
        return _load(self, rig, mapping_state.edited_order())


class BODYCAST_OT_open_mapping(_MappingOperator, PersonFileOperator, Operator):
    """Fill these fields from a saved bone mapping"""

    bl_idname = "bodycast.open_mapping"
    bl_label = "Open Mapping"
    bl_options: ClassVar = set()

    filepath: _MAPPING_FILE
    filter_glob: _JSON_FILTER

    def act(self, _: Context, __: Object) -> None:
        mapping_state.set_bones(read_bone_map(_chosen_path(self, "mapping")).bones)


class BODYCAST_OT_save_mapping(_MappingOperator, PersonFileOperator, Operator):
    """Save this bone mapping, for other clips of the same skeleton"""

    bl_idname = "bodycast.save_mapping"
    bl_label = "Save Mapping"
    bl_options: ClassVar = set()

    filepath: _MAPPING_FILE
    filter_glob: _JSON_FILTER
    check_existing: BoolProperty(default=True, options=HIDDEN)

    def check(self, _: Context) -> bool:
        """Keep the extension on the name in the file browser, so that it warns of overwriting."""
        typed = str(self.filepath)
        self.filepath = ensure_ext(typed, ".json")
        return typed != str(self.filepath)

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.filepath = self.filepath or "bone mapping.json"
        return super().invoke(context, event)

    def act(self, _: Context, __: Object) -> None:
        bones = mapping_state.edited_order().mapping
        write_bone_map(_chosen_path(self, "mapping"), BoneMap(bones or {}))
