"""The operators that pose a person and their hands."""

from pathlib import Path
from typing import BinaryIO

from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Object, Operator

from bodycast_core.body.hands import HAND_PRESETS
from bodycast_core.body.skeleton import SIDES
from bodycast_core.formats import wire
from bodycast_core.motion.stances import a_pose, t_pose
from bodycast_core.result_file import read_result

from ..backend.session import session
from ..backend.tasks import BackendTask, photo_at
from ..jobs.edits import find_object
from ..person.operators import PersonFileOperator, PersonOperator
from ..scene.bodies import model_of
from ..scene.rigs import photo_pose
from ..ui.properties import FORGET, PHOTO_FILTER
from . import posing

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
        if self.is_pressed:
            session.start(task)
        else:
            for warning in session.run(task):
                self.report({"WARNING"}, warning)
        return self.is_pressed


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
