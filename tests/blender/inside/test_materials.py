"""A part's material has alpha and subsurface scattering only where the part does."""

from dataclasses import replace

import bpy
import pytest
from addon import INPUTS, module, read_result
from outfits import parts_of


def test_cards_get_the_textures_alpha_and_skin_scatters_at_the_scenes_scale():
    bpy.context.scene.unit_settings.scale_length = 0.01
    result = read_result(INPUTS / "layered.npz")
    body, top, *others = result.avatar.parts
    parts = replace(body, subsurface=0.25), replace(top, cards=2), *others
    result = replace(result, avatar=replace(result.avatar, parts=parts))
    meshes = parts_of(module("person.importer").add_result(bpy.context, result, False))
    skin, cards = (
        module("scene.materials").principled_node(meshes[name].active_material).inputs
        for name in ("body", top.name)
    )
    assert not skin["Alpha"].links and cards["Subsurface Weight"].default_value == 0
    assert skin["Subsurface Weight"].default_value == 0.25
    assert skin["Subsurface Scale"].default_value == pytest.approx(0.4)
    assert cards["Alpha"].links[0].from_node == cards["Base Color"].links[0].from_node
    assert bpy.context.scene.cycles.transparent_max_bounces >= 32
