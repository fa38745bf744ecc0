"""The operators that give a face an emotion, speech or a recorded performance."""

from dataclasses import replace

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Object, Operator

from bodycast_core.body.expressions import ARKIT_SHAPES, EMOTIONS, VISEMES
from bodycast_core.errors import BodycastError
from bodycast_core.motion.face_files import FACE_SUFFIXES, read_face

from ..person import rigify
from ..person.operators import PersonFileOperator, PersonOperator
from ..preferences import typed_path
from ..scene.actions import put_action_aside
from ..scene.faces import face_meshes, free_keys
from ..ui.properties import HIDDEN
from . import posing

STRENGTH = FloatProperty(
    name="Strength", description="How strongly the next emotion shows", default=1, min=0, max=1
)


class BODYCAST_OT_clear_expression(PersonOperator, Operator):
    """Set every expression slider to zero. Any speech is put aside, and stays in the file"""

    bl_idname = "bodycast.clear_expression"
    bl_label = "Neutral Face"

    def act(self, _: Context, rig: Object) -> None:
        for mesh in face_meshes(rig):
            put_action_aside(mesh.data.shape_keys)
            for key in free_keys(mesh).values():
                key.value = 0


class BODYCAST_OT_show_emotion(PersonOperator, Operator):
    """Set the expression sliders to an emotion. It lasts through speech"""

    bl_idname = "bodycast.show_emotion"
    bl_label = "Show Emotion"

    emotion: EnumProperty(
        name="Emotion",
        description="What the face shows",
        items=[(name.upper(), name.title(), f"Look {name}") for name in EMOTIONS],
    )
    strength: STRENGTH

    def act(self, _: Context, rig: Object) -> None:
        if not has_arkit_shapes(rig):
            raise BodycastError(
                "Emotions need ARKit's blend shapes, which only the open body has."
            )
        weights = EMOTIONS[self.emotion.lower()]
        names = (*ARKIT_SHAPES, *VISEMES)
        posing.express(rig, {name: self.strength * weights.get(name, 0) for name in names})


class BODYCAST_OT_load_face(PersonFileOperator, Operator):
    """Animate the face with a Live Link Face take, or the mouth with Rhubarb Lip Sync's cues"""

    bl_idname = "bodycast.load_face"
    bl_label = "Load Speech or Take"

    filepath: StringProperty(
        name="File",
        description="Live Link Face's CSV, or Rhubarb's TSV, XML or JSON",
        subtype="FILE_PATH",
    )
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in FACE_SUFFIXES), options=HIDDEN
    )
    at_current_frame: BoolProperty(
        name="At Current Frame",
        description="Start here and keep the face's other keys, not at the scene's start",
    )
    turn_head: BoolProperty(
        name="Turn the Head",
        description="Let a take that recorded the head's turns key the neck and the head",
        default=True,
    )

    def act(self, context: Context, rig: Object) -> None:
        if (path := typed_path(self.filepath)) is None:
            raise BodycastError("Choose a file first.")
        clip, scene = read_face(path), context.scene
        if clip.head_rotvecs is not None and self.turn_head and rigify.is_driven(rig):
            self.report({"WARNING"}, "The head stays as the control rig has it.")
        if not self.turn_head or rigify.is_driven(rig):
            clip = replace(clip, head_rotvecs=None)
        posing.play_face(scene, rig, clip, path.stem, self.at_current_frame)


def has_arkit_shapes(rig: Object) -> bool:
    return any("jawOpen" in free_keys(mesh) for mesh in face_meshes(rig))
