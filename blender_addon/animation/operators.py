"""The operators that pose and animate."""

from pathlib import Path
from typing import BinaryIO

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bodycast_core.body.hands import HAND_PRESETS
from bodycast_core.body.skeleton import SIDES
from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.motion import MOTION_SUFFIXES, read_motion
from bodycast_core.motion.stances import a_pose, t_pose
from bodycast_core.result_file import read_result

from ..backend.session import session
from ..backend.tasks import BackendTask, find_object, photo_at
from ..jobs.scene_copy import can_copy
from ..person.importer import ScenePerson
from ..person.operators import PersonFileOperator, PersonOperator
from ..preferences import typed_path
from ..scene.bodies import expression_keys, model_of, skinned_meshes
from ..scene.rigs import photo_pose
from ..ui.properties import FORGET, PHOTO_FILTER
from . import posing
from .armatures import motion_of_armature
from .loading import start_loading

_ADAPT = BoolProperty(
    name="Adapt to Body",
    description="Keep standing feet from floating or sliding, and arms clear of wide hips",
    default=True,
)
SIDE = EnumProperty(
    name="Hands",
    description="Which hands to shape",
    items=[
        ("BOTH", "Both", "Shape both hands"),
        ("LEFT", "Left", "Shape the person's left hand"),
        ("RIGHT", "Right", "Shape the person's right hand"),
    ],
    options=FORGET,
)


class BODYCAST_OT_load_motion(PersonFileOperator, Operator):
    """Animate the person with a BVH, AMASS or SMPL-X clip, or pose them from a file"""

    bl_idname = "bodycast.load_motion"
    bl_label = "Load Motion"

    filepath: StringProperty(
        name="Motion", description="A clip or a single pose", subtype="FILE_PATH"
    )
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in MOTION_SUFFIXES), options={"HIDDEN"}
    )
    adapt: _ADAPT

    def act(self, context: Context, rig: Object) -> bool:
        path = typed_path(self.filepath)
        if path is None:
            raise BodycastError("Choose a motion file first.")
        if self.options.is_invoke:
            start_loading(rig, path, self.adapt)
            return True
        posing.animate(context.scene, rig, read_motion(path), path.stem, self.adapt)
        return False


def _other_armatures(_: object, context: Context, __: str) -> list[str]:
    armatures = [each for each in context.scene.objects if each.type == "ARMATURE"]
    return [each.name for each in armatures if ScenePerson.of(each) is None]


class BODYCAST_OT_retarget(PersonOperator, Operator):
    """Copy the animation of an armature in the scene whose bones have Mixamo's or CMU's names"""

    bl_idname = "bodycast.retarget"
    bl_label = "Retarget from Armature"

    source: StringProperty(
        name="Source", description="The armature to copy from", search=_other_armatures
    )
    adapt: _ADAPT

    def invoke(self, context: Context, _: Event) -> set[str]:
        names = _other_armatures(self, context, "")
        if not names:
            self.report({"ERROR"}, "The scene has no other armature. Import one first.")
            return {"CANCELLED"}
        self.source = self.source if self.source in names else names[0]
        return context.window_manager.invoke_props_dialog(self)

    def act(self, context: Context, rig: Object) -> bool:
        source = context.scene.objects.get(self.source)
        if source is None or source.type != "ARMATURE":
            raise BodycastError(f"The scene has no armature named '{self.source}'.")
        if self.options.is_invoke and can_copy([source]):
            start_loading(rig, source, self.adapt)
            return True
        motion = motion_of_armature(source, context.scene)
        posing.animate(context.scene, rig, motion, posing.retargeted_name(rig, source), self.adapt)
        return False


class BODYCAST_OT_pose(PersonOperator, Operator):
    """Pose the person. A motion that they play is put aside, and stays in the file"""

    bl_idname = "bodycast.pose"
    bl_label = "Pose"

    pose: EnumProperty(
        name="Pose",
        description="The pose to take",
        items=[
            ("T", "T-Pose", "The arms level and the hands flat"),
            ("A", "A-Pose", "The arms half lowered and the hands relaxed"),
            ("PHOTO", "Photo", "As in the photo that the person was made from"),
        ],
    )

    def act(self, _: Context, rig: Object) -> None:
        if self.pose == "PHOTO":
            posing.take_pose(rig, photo_pose(rig))
        else:
            posing.stand(rig, t_pose() if self.pose == "T" else a_pose())


class BODYCAST_OT_pose_from_photo(PersonFileOperator, Operator):
    """Give the person the pose and expression of whoever is in another photo"""

    bl_idname = "bodycast.pose_from_photo"
    bl_label = "Pose from Photo"

    filepath: StringProperty(
        name="Photo", description="Of anyone in the wanted pose", subtype="FILE_PATH"
    )
    filter_glob: PHOTO_FILTER

    def act(self, _: Context, rig: Object) -> bool:
        task = _pose_task(rig, photo_at(self.filepath))
        if self.options.is_invoke:
            session.start(task)
        else:
            for warning in session.run(task):
                self.report({"WARNING"}, warning)
        return self.options.is_invoke


def _pose_task(rig: Object, photo: Path) -> BackendTask:
    number, (_, gender, _) = rig.session_uid, model_of(rig)

    def apply(_: Context, files: list[BinaryIO]) -> list[str]:
        posing.imitate(find_object(number), result := read_result(files[0]))
        return list(result.warnings)

    return BackendTask(
        wire.Request("fit", photo.stem, gender=gender), [photo], apply, "Pose from Photo"
    )


class BODYCAST_OT_shape_hands(PersonOperator, Operator):
    """Give the hands a gesture. It lasts through a motion whose fingers do not move"""

    bl_idname = "bodycast.shape_hands"
    bl_label = "Shape Hands"

    preset: EnumProperty(
        name="Gesture",
        description="The shape to give the fingers",
        items=[
            (name.upper(), name.title(), f"Shape the fingers: {name}") for name in HAND_PRESETS
        ],
    )
    side: SIDE

    def act(self, _: Context, rig: Object) -> None:
        sides = SIDES if self.side == "BOTH" else (str(self.side).lower(),)
        posing.shape_hands(rig, self.preset.lower(), sides)


class BODYCAST_OT_clear_expression(PersonOperator, Operator):
    """Set every expression slider to zero"""

    bl_idname = "bodycast.clear_expression"
    bl_label = "Neutral Face"

    def act(self, _: Context, rig: Object) -> None:
        for mesh in skinned_meshes(rig):
            for key in expression_keys(mesh):
                key.value = 0
