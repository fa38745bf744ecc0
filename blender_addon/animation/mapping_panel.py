"""Drawing the last clip's bone mapping, for the user to correct."""

from bpy.types import UILayout

from bodycast_core.body.skeleton import FINGERS, SIDES
from bodycast_core.motion.mapping import REQUIRED_JOINTS

from . import mapping_state
from .reading import Order

# Labels by joint. A joint is named for where a bone starts, and an artist names the bone.
_TRUNK = {"pelvis": "Hips", "spine1": "Spine", "spine2": "Mid Spine", "spine3": "Chest"}
_TRUNK |= {"neck": "Neck", "head": "Head", "jaw": "Jaw"}
_TRUNK |= {f"{side}_eye_smplhf": f"{side.title()} Eye" for side in SIDES}
_PARTS = {
    "Arm": {"collar": "Collar", "shoulder": "Upper Arm", "elbow": "Forearm", "wrist": "Hand"},
    "Leg": {"hip": "Thigh", "knee": "Shin", "ankle": "Foot", "foot": "Toes"},
    "Fingers": {f"{name}{n}": f"{name.title()} {n}" for name in FINGERS for n in (1, 2, 3)},
}
_GROUPS = {"Body": _TRUNK} | {
    f"{side.title()} {part}": {f"{side}_{joint}": label for joint, label in labels.items()}
    for part, labels in _PARTS.items()
    for side in SIDES
}


def draw_mapping(layout: UILayout) -> None:
    state = mapping_state.current()
    if not state.order:
        return
    header, body = layout.panel_prop(state, "is_open")
    header.label(text="Bone Mapping")
    if body is None:
        return
    body.label(text=Order.from_json(state.order).label, icon="ARMATURE_DATA", translate=False)
    row = body.row(align=True)
    row.operator("bodycast.apply_mapping", icon="CHECKMARK")
    row.operator("bodycast.open_mapping", text="", icon="FILEBROWSER")
    row.operator("bodycast.save_mapping", text="", icon="FILE_TICK")
    for title, labels in _GROUPS.items():
        closed = title.endswith("Fingers")
        header, group = body.panel(f"BODYCAST_mapping_{title}", default_closed=closed)
        header.label(text=title)
        if group is not None:
            column = group.column(align=True)
            for joint, label in labels.items():
                row, mapped = column.split(factor=0.36, align=True), state.joints[joint]
                row.alert = joint in REQUIRED_JOINTS and mapped.bone not in state.bones
                row.label(text=label)
                row.prop_search(mapped, "bone", state, "bones", text="", icon="BONE_DATA")
