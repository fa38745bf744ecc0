"""The Dataset sub-panel: look at one synthetic sample, and render many in the background."""

from importlib import resources
from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import EnumProperty, IntProperty, IntVectorProperty, PointerProperty, StringProperty
from bpy.types import Context, Operator, Panel, PropertyGroup, Scene

from bodycast_core.errors import BodycastError
from bodycast_core.options import GENDERS

from .. import preferences
from ..jobs import runner
from ..jobs.process import LoggedProcess
from ..jobs.subprocess_job import background_blender
from ..preferences import typed_path
from ..ui import viewport
from ..ui.properties import BODY
from ..ui.widgets import Notice, SidebarPanel

_MARK = "bodycast_sample"  # on the collection that the next sample replaces
_JOB = "dataset"


def _count(split: str, kind: str, default: int = 0) -> object:
    description = f"How many samples {kind}"
    return IntProperty(name=split, description=description, default=default, min=0, max=10**6)


class DatasetSettings(PropertyGroup):
    preset: EnumProperty(
        name="Preset",
        description="What the pictures show",
        items=[
            ("wild", "Wild", "Any view, lens, pose and clothes, with crops and bystanders"),
            ("facsimile", "FACSIMILE", "The paper's camera and A-poses"),
        ],
    )
    assets: StringProperty(
        name="Assets",
        description="A folder of MakeHuman assets, HDRIs, textures and motion. It may be empty",
        subtype="DIR_PATH",
    )
    config: StringProperty(
        name="Settings", description="A TOML file that overrides any range", subtype="FILE_PATH"
    )
    body: BODY
    gender: EnumProperty(
        name="Gender",
        description="Which of the folder's SMPL-X files to use",
        items=[(gender, gender.title(), f"The {gender} model") for gender in GENDERS],
    )
    size: IntVectorProperty(
        name="Size",
        description="Each picture's width and height, in pixels",
        size=2,
        default=(720, 960),
        min=32,
        max=4096,
    )
    seed: IntProperty(name="Seed", description="Another seed gives other people", min=0)
    index: IntProperty(name="Sample", description="Its number in the dataset", min=0)
    output: StringProperty(name="Folder", description="Where the dataset goes", subtype="DIR_PATH")
    count: _count("Training", "to train on", 1000)
    validation: _count("Validation", "of assets that training never sees")
    test: _count("Test", "of assets that neither training nor validation sees")


def command_line(settings: DatasetSettings, output: Path) -> list[str]:
    """The arguments of `bodycast render`. Both buttons go through them, so they agree."""
    body = typed_path(preferences.get().smplx_path) if settings.body == "SMPLX" else None
    if settings.body == "SMPLX" and not body:
        raise BodycastError("Choose your SMPL-X file, or the open body.")
    options = {
        **{
            name: getattr(settings, name)
            for name in ("preset", "seed", "count", "validation", "test")
        },
        "size": "{}x{}".format(*settings.size),
        "assets": typed_path(settings.assets),
        "config": typed_path(settings.config),
        "body": body,
        "gender": settings.gender if body else None,
        "output": output,
    }
    return [f"--{name}={value}" for name, value in options.items() if value is not None]


def _render(arguments: list[str]) -> runner.Steps:
    """Run the renderer in another Blender. It may be killed, since samples are written whole."""
    script = str(resources.files("synth_renderer") / "render.py")
    command = [*background_blender(), script, "--", *arguments, "--exit-with-stdin"]
    with LoggedProcess("renderer", command, stderr_only=True) as run:  # stdout is Blender's
        yield runner.Status("Starting...", can_cancel=False)  # it has its own Stop button
        while run.alive:
            yield runner.Status(run.last_line() or "Starting...", None, 1, can_cancel=False)
    if run.process.returncode:
        raise BodycastError(f"{run.last_line() or 'The renderer died.'} Its log is {run.log_path}")
    return [Notice("The dataset is complete.")]


class BODYCAST_OT_build_sample(Operator):
    """Build this sample in the open scene, with its camera and lights, in place of the last one"""

    bl_idname = "bodycast.build_sample"
    bl_label = "Build Sample"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Go to Object Mode")  # the sample to be replaced may be in Edit Mode
        return context.mode == "OBJECT"

    def execute(self, context: Context) -> set[str]:
        # Imported here, so that enabling the add-on stays quick.
        from synth_renderer.cli import parse_plan
        from synth_renderer.rendering.inspection import show_sample

        settings = context.window_manager.bodycast_dataset
        earlier, world = _earlier_sample(context.scene), context.scene.world
        try:
            plan = parse_plan(command_line(settings, Path()))
            collection, warnings = show_sample(plan, "train", settings.index, context.scene)
        except BodycastError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if world and world not in earlier:
            world.use_fake_user = True  # the user's own, which saving would now drop
        bpy.data.batch_remove(earlier)
        collection[_MARK] = context.scene.world[_MARK] = True
        for each in collection.objects:
            each[_MARK] = True
        for warning in warnings:
            self.report({"WARNING"}, warning)
        if view := viewport.largest_view(context.window):
            viewport.enter_camera(view)
            viewport.show_textures(view)
        return {"FINISHED"}


class BODYCAST_OT_render_dataset(Operator):
    """Render the dataset in the background, or carry on with it"""

    bl_idname = "bodycast.render_dataset"
    bl_label = "Render Dataset"

    @classmethod
    def poll(cls, _: Context) -> bool:
        return not runner.running(_JOB)

    def execute(self, context: Context) -> set[str]:
        settings = context.window_manager.bodycast_dataset
        try:
            if not (output := typed_path(settings.output)):
                raise BodycastError("Choose a folder for the dataset.")
            runner.start(_JOB, _JOB, _render(command_line(settings, output)))
        except BodycastError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class BODYCAST_OT_stop_dataset(Operator):
    """Stop rendering. No finished sample is lost"""

    bl_idname = "bodycast.stop_dataset"
    bl_label = "Stop"

    def execute(self, _: Context) -> set[str]:
        if runner.running(_JOB):
            runner.cancel(_JOB, "Stopped. Rendering again carries on from here.")
        return {"FINISHED"}


class BODYCAST_PT_dataset(SidebarPanel, Panel):
    bl_label = "Dataset"
    bl_parent_id = "BODYCAST_PT_research"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings, layout = context.window_manager.bodycast_dataset, self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        fields = layout.column()
        for name in ("preset", "assets", "config", "body"):
            fields.prop(settings, name)
        if settings.body == "SMPLX":
            fields.prop(preferences.get(), "smplx_path", text="File")
            fields.prop(settings, "gender")
        for name in ("size", "seed", "index"):
            fields.prop(settings, name)
        layout.operator("bodycast.build_sample", icon="SCENE_DATA")
        layout.separator()
        fields = layout.column()
        for name in ("output", "count", "validation", "test"):
            fields.prop(settings, name)
        if runner.running(_JOB):
            layout.operator("bodycast.stop_dataset", icon="X")
        else:
            layout.operator("bodycast.render_dataset", icon="RENDER_ANIMATION")
        runner.draw(layout, context, _JOB)


def _earlier_sample(scene: Scene) -> set[bpy.types.ID]:
    """What the last sample added and nothing else uses. The user's own objects stay."""
    collections = [each for each in scene.collection.children if each.get(_MARK)]
    doomed = {each for collection in collections for each in collection.objects if each.get(_MARK)}
    doomed |= {each for each in collections if doomed >= set(each.objects) and not each.children}
    if scene.world and scene.world.get(_MARK) and scene.world.users == 1:
        doomed.add(scene.world)
    users = bpy.data.user_map(key_types={"MESH", "LIGHT", "CAMERA", "MATERIAL", "IMAGE"})
    for _ in range(3):  # objects' data, then its materials, then their images
        doomed |= {block for block, using in users.items() if using and using <= doomed}
    return doomed


def register() -> None:
    bpy.types.WindowManager.bodycast_dataset = PointerProperty(type=DatasetSettings)


def unregister() -> None:
    del bpy.types.WindowManager.bodycast_dataset
