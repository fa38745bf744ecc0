"""The bpy module has no window, so a recorder takes the layout's place."""

from types import SimpleNamespace

import bpy
from addon import module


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
            if name.startswith("operator"):
                group, _, operator = arguments[0].partition(".")
                getattr(getattr(bpy.ops, group), operator).get_rna_type()
            words = [word for word in (*arguments, options.get("text")) if isinstance(word, str)]
            self.shown += words if name == "label" else [name, *words]
            return (
                (Recorder(self.shown),) * 2 if name.startswith("panel") else Recorder(self.shown)
            )

        return call


def drawn(panel):
    shown, region = [], SimpleNamespace(width=280)
    context = SimpleNamespace(**bpy.context.copy() | {"region": region})
    module("scene.compat").disown_context()  # the copy has read everything
    panel.draw(SimpleNamespace(layout=Recorder(shown), bl_rna=panel.bl_rna), context)
    return " ".join(word for word in shown if word not in ("row", "column", "box"))
