"""The bpy module has no window, so a recorder takes the layout's place."""

from types import SimpleNamespace

import bpy
from addon import INPUTS, PHOTO, finish, import_file, module, rigs, session

panels = module("panels")


class Recorder:
    """Notes what is drawn, and checks each call against this Blender's own UILayout."""

    def __init__(self, shown):
        self.shown = shown

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*arguments, **options):
            assert set(options) <= set(parameters.keys())
            if "icon" in options:
                assert options["icon"] in parameters["icon"].enum_items
            if name == "prop":
                assert arguments[1] in arguments[0].bl_rna.properties
            if name == "operator":
                getattr(bpy.ops.bodycast, arguments[0].partition(".")[2]).get_rna_type()
            words = [word for word in (*arguments, options.get("text")) if isinstance(word, str)]
            self.shown += words if name == "label" else [name, *words]
            return Recorder(self.shown)

        return call


def drawn(panel):
    shown, region = [], SimpleNamespace(width=280)
    context = SimpleNamespace(**bpy.context.copy() | {"region": region})
    panel.draw(SimpleNamespace(layout=Recorder(shown), bl_rna=panel.bl_rna), context)
    return " ".join(word for word in shown if word not in ("row", "column", "box"))


def press_create():
    """Without a window Blender never calls `invoke`, so call it on a plain object."""
    methods = vars(module("operators").BODYCAST_OT_create)
    names = ("invoke", "_copy_panel", "_request")
    button = type("Button", (), {name: methods[name] for name in names})()
    button.filepath, button.focal_mm = "", 0
    return button.invoke(bpy.context, None)


def test_from_a_photo_to_measurements():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind = str(PHOTO), "FIT"
    settings.use_height, settings.height = True, 1.91
    assert "Reading the photo" in drawn(panels.BODYCAST_PT_main)
    finish()
    assert "Create Fit" in drawn(panels.BODYCAST_PT_main)

    assert press_create() == {"INTERFACE"} and not rigs()
    busy = drawn(panels.BODYCAST_PT_main)
    assert "progress" in busy and "bodycast.cancel" in busy and "bodycast.create" not in busy
    assert press_create() == {"CANCELLED"}
    assert not panels.BODYCAST_PT_avatar.poll(bpy.context)
    finish()
    person = drawn(panels.BODYCAST_PT_avatar)
    assert "Height 191 cm" in person and "guess" not in person and len(rigs()) == 1
    assert session.notice is None


def test_a_guessed_scale_is_said_and_inches_follow_the_scene():
    import_file("correctives.npz")
    bpy.context.scene.unit_settings.system = "IMPERIAL"
    person = drawn(panels.BODYCAST_PT_avatar)
    assert "Waist 31.5 in" in person and "Scale is a guess" in person
    assert "bodycast.use_correctives" in person


def test_errors_are_shown_whole():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.body = str(INPUTS / "avatar.npz"), "SMPLX"
    finish()
    assert "HEIC, AVIF or TIFF file." in drawn(panels.BODYCAST_PT_main)
    press_create()
    assert "Choose your SMPL-X file, or use the open body." in drawn(panels.BODYCAST_PT_main)


def test_the_scans_fields_show_only_for_a_scan_and_reach_the_backend():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind, settings.body = str(PHOTO), "FIT", "OPEN"
    assert "detail_mm" not in drawn(panels.BODYCAST_PT_main)
    settings.kind, settings.detail_mm = "SCAN", 20
    shown = drawn(panels.BODYCAST_PT_main)
    assert "detail_mm" in shown and "Create Scan" in shown
    press_create()
    finish()
    assert 2000 < len(bpy.data.meshes["person scan"].polygons) < 20_000


def test_a_missing_backend_is_asked_for(monkeypatch, tmp_path):
    session.stop_backend()
    monkeypatch.setenv("BODYCAST_BACKEND", str(tmp_path))
    for panel in (panels.BODYCAST_PT_main, module("preferences").BodycastPreferences):
        assert "no bodycast command" in drawn(panel) and "backend_path" in drawn(panel)
