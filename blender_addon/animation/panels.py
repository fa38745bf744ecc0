"""The selected person's sub-panels for poses, motion and the face."""

import re
from itertools import groupby
from typing import ClassVar

import bpy
from bpy.types import Context, Panel, WindowManager

from bodycast_core.body.expressions import EMOTIONS, VISEMES
from bodycast_core.body.hands import HAND_PRESETS
from bodycast_core.motion.built_in import BUILT_IN_CLIPS

from ..jobs import runner
from ..person import rigify
from ..person.operators import selected_rig
from ..person.parts import shows_scan
from ..scene.bodies import expression_keys, skinned_meshes
from ..scene.faces import face_meshes
from ..ui.widgets import SidebarPanel, paragraph
from . import rig_jobs
from .face_operators import STRENGTH, has_arkit_shapes
from .mapping_panel import draw_mapping
from .operators import SIDE

_WORD = re.compile(r"[A-Z]?[a-z]+|\d+")
_FACE_PARTS = {"brow": "Brows", "cheek": "Cheeks", "eye": "Eyes", "jaw": "Jaw", "mouth": "Mouth"}
_FACE_PARTS |= {"nose": "Nose", "tongue": "Tongue", "viseme": "Visemes"}


class BODYCAST_PT_pose(SidebarPanel, Panel):
    bl_label = "Animate"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 40
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, selected_rig(context)
        if shows_scan(rig):
            paragraph(layout, context, "A scan cannot move. Rebuild it as an avatar.")
        column = layout.column(align=True)
        row = column.row(align=True)
        for pose, text in (("T", "T-Pose"), ("A", "A-Pose"), ("PHOTO", "Photo")):
            row.operator("bodycast.pose", text=text).pose = pose
        column.operator("bodycast.pose_from_photo", text="From Another Photo", icon="FILE_IMAGE")

        column = layout.column(align=True)
        row = column.row(align=True)
        for clip in BUILT_IN_CLIPS:
            row.operator("bodycast.play_clip", text=clip.title()).clip = clip.upper()
        column.operator("bodycast.load_motion", icon="ANIM")
        column.operator("bodycast.follow_video", icon="FILE_MOVIE")
        column.operator("bodycast.retarget", icon="ARMATURE_DATA")
        runner.draw(layout, context, "person/motion")
        controls, driven = rigify.controls_of(rig), rigify.is_driven(rig)
        if playing := ((driven and controls) or rig).animation_data:
            layout.template_ID(playing, "action")

        if controls is None:
            layout.operator("bodycast.add_controls", icon="CON_KINEMATIC")
        else:
            icon = "CHECKBOX_HLT" if driven else "CHECKBOX_DEHLT"
            row = layout.row(align=True)
            row.operator("bodycast.use_controls", icon=icon).enable = not driven
            row.operator("bodycast.remove_controls", text="", icon="TRASH")
        runner.draw(layout, context, rig_jobs.TOPIC)
        draw_mapping(layout)


class BODYCAST_PT_hands(SidebarPanel, Panel):
    bl_label = "Hands"
    bl_parent_id = "BODYCAST_PT_pose"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        self.layout.row().prop(context.window_manager, "bodycast_hands", expand=True)
        grid = self.layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        for name in HAND_PRESETS:
            button = grid.operator("bodycast.shape_hands", text=name.title())
            button.preset, button.side = name.upper(), context.window_manager.bodycast_hands


class BODYCAST_PT_expression(SidebarPanel, Panel):
    bl_label = "Expression"
    bl_parent_id = "BODYCAST_PT_pose"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        rig = selected_rig(context)
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        grid.operator("bodycast.clear_expression", text="Neutral")
        if has_arkit_shapes(rig):
            for name in EMOTIONS:
                button = grid.operator("bodycast.show_emotion", text=name.title())
                button.emotion, button.strength = (
                    name.upper(),
                    context.window_manager.bodycast_emotion,
                )
            self.layout.prop(context.window_manager, "bodycast_emotion", slider=True)
        meshes = skinned_meshes(rig)
        keys = sorted(expression_keys(meshes[0]), key=_face_part) if meshes else []
        for part, group in groupby(keys, _face_part):
            header, body = self.layout.panel(f"BODYCAST_face_{part}", default_closed=True)
            header.label(text=part)
            if body is not None:
                column = body.column(align=True)
                for key in group:
                    column.prop(key, "value", text=_title(key.name), slider=True)


class BODYCAST_PT_speech(SidebarPanel, Panel):
    bl_label = "Speech"
    bl_parent_id = "BODYCAST_PT_pose"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, selected_rig(context)
        if not has_arkit_shapes(rig):
            paragraph(layout, context, "Only a person with the open body can speak.")
            return
        layout.operator("bodycast.load_face", icon="SPEAKER")
        if playing := face_meshes(rig)[0].data.shape_keys.animation_data:
            layout.template_ID(playing, "action")
        else:
            paragraph(layout, context, "From Rhubarb Lip Sync or Live Link Face.")


def _title(name: str) -> str:
    if name in VISEMES:
        return name.removeprefix("viseme_")
    return " ".join(_WORD.findall(name)).title() or name


def _face_part(key: bpy.types.ShapeKey) -> str:
    return next((part for word, part in _FACE_PARTS.items() if key.name.startswith(word)), "Other")


def register() -> None:
    WindowManager.bodycast_hands = SIDE
    WindowManager.bodycast_emotion = STRENGTH


def unregister() -> None:
    del WindowManager.bodycast_hands, WindowManager.bodycast_emotion
