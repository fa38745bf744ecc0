"""VRM 1.0: the extensions that make a glTF document an avatar. See vrm-c/vrm-specification."""

from ..body.expressions import EMOTIONS, Expression
from ..body.skeleton import JOINT, PARENTS, SIDES
from ..motion.face import curves_for
from ..options import ExportOptions
from .glb import Document
from .gltf_clips import joint_nodes, morphed_nodes
from .rigging import ExportRig
from .skeleton import Skeleton
from .springs import HIT_RADIUS_METRES

_VERSION = {"specVersion": "1.0"}
_LICENCE = "https://vrm.dev/licenses/1.0/"  # the only one that the specification accepts
_PERFORMERS = {
    "author": "onlyAuthor",
    "licensed": "onlySeparatelyLicensedPerson",
    "everyone": "everyone",
}
_COMMERCE = {"none": "personalNonProfit", "personal": "personalProfit", "company": "corporation"}
_FORBIDDEN = (
    "ExcessivelyViolent",
    "ExcessivelySexual",
    "PoliticalOrReligious",
    "AntisocialOrHate",
)

_VOWELS = {"aa": "aa", "ih": "I", "ou": "U", "ee": "E", "oh": "O"}
_EMOTIONS = ("happy", "angry", "sad", "relaxed", "surprised")
_PRESET_EXPRESSIONS: dict[str, Expression] = {
    **{name: EMOTIONS[name] for name in _EMOTIONS},
    **{name: {f"viseme_{viseme}": 1} for name, viseme in _VOWELS.items()},
    "blink": {"eyeBlinkLeft": 1, "eyeBlinkRight": 1},
    "blinkLeft": {"eyeBlinkLeft": 1},
    "blinkRight": {"eyeBlinkRight": 1},
    "lookUp": {"eyeLookUpLeft": 1, "eyeLookUpRight": 1},
    "lookDown": {"eyeLookDownLeft": 1, "eyeLookDownRight": 1},
    "lookLeft": {"eyeLookOutLeft": 1, "eyeLookInRight": 1},
    "lookRight": {"eyeLookInLeft": 1, "eyeLookOutRight": 1},
}
_GAZE_DEGREES = {
    "HorizontalInner": 30,
    "HorizontalOuter": 30,
    "VerticalDown": 20,
    "VerticalUp": 15,
}
# Drag acts on the speed through the world, so with more of it hair would stream out in a walk.
_SPRING = {"gravityPower": 0.2, "gravityDir": [0, -1, 0], "dragForce": 0.2}


def add_vrm(document: Document, rig: ExportRig, name: str, options: ExportOptions) -> None:
    """Describe the humanoid, its expressions, gaze, springs and permissions."""
    nodes, skeleton = joint_nodes(document), rig.skeleton
    extensions = document.setdefault("extensions", {})
    extensions["VRMC_vrm"] = _VERSION | {
        "meta": _meta(name, options),
        "humanoid": {"humanBones": {bone: {"node": nodes[bone]} for bone in skeleton.joint_names}},
        "lookAt": _look_at(skeleton),
        "expressions": _expressions(document),
    }
    if rig.chains:
        extensions["VRMC_springBone"] = _VERSION | _spring_bones(rig, nodes)
    for bone in skeleton.bones:
        if bone.joint is not None and (share := bone.twist[1]):
            hand = nodes[skeleton.joint_names[PARENTS.index(bone.joint)]]
            roll = {"constraint": {"roll": {"source": hand, "rollAxis": "X", "weight": share}}}
            node = document["nodes"][nodes[bone.name]]
            node["extensions"] = {"VRMC_node_constraint": _VERSION | roll}
    document.setdefault("extensionsUsed", []).extend([*extensions, "VRMC_node_constraint"])


def _meta(name: str, options: ExportOptions) -> Document:
    modification = "allowModification" + "Redistribution" * options.vrm_sharing
    return {
        "name": name,
        "authors": [options.vrm_author.strip() or "Unnamed"],
        "licenseUrl": _LICENCE,
        "avatarPermission": _PERFORMERS[options.vrm_performers],
        "commercialUsage": _COMMERCE[options.vrm_commerce],
        "allowRedistribution": options.vrm_sharing,
        "modification": modification if options.vrm_editing else "prohibited",
        "creditNotation": "required",
        **{f"allow{use}Usage": False for use in _FORBIDDEN},
    }


def _look_at(skeleton: Skeleton) -> Document:
    """Turn the eyes' bones right at their target, as far as eyes can turn."""
    joints = skeleton.rest.joints
    eyes = joints[[JOINT[f"{side}_eye_smplhf"] for side in SIDES]].mean(0)
    return {"type": "bone", "offsetFromHeadBone": (eyes - joints[JOINT["head"]]).tolist()} | {
        f"rangeMap{way}": {"inputMaxValue": degrees, "outputScale": degrees}
        for way, degrees in _GAZE_DEGREES.items()
    }


def _expressions(document: Document) -> Document:
    """Mix VRM's own expressions, and offer each morph target by its name, for face trackers."""
    meshes = {node: list(weights) for node, weights in morphed_nodes(document)}
    own = {name: {name: 1.0} for names in meshes.values() for name in names}

    def bound(mixes: dict[str, Expression]) -> Document:
        binds = {
            name: [
                {"node": node, "index": names.index(shape), "weight": min(weight, 1)}
                for node, names in meshes.items()
                for shape, weight in curves_for(mix, names).items()  # type: ignore[arg-type]
            ]
            for name, mix in mixes.items()
        }
        return {name: {"morphTargetBinds": each} for name, each in binds.items() if each}

    # A user's shape key with a preset's name takes its place.
    preset = bound({name: own.pop(name, mix) for name, mix in _PRESET_EXPRESSIONS.items()})
    return {"preset": preset | {"neutral": {}}, "custom": bound(own)}


def _spring_bones(rig: ExportRig, nodes: dict[str, int]) -> Document:
    joint = _SPRING | {"hitRadius": HIT_RADIUS_METRES * rig.skeleton.rest.size}
    colliders: list[Document] = []
    groups, springs = [], []
    for number, chain in enumerate(rig.chains):
        name, first = f"{chain.kind.name}_{chain.sector}", len(colliders)
        for each in chain.capsules:
            offset, tail = each.ends.tolist()
            capsule = {"offset": offset, "radius": each.radius, "tail": tail}
            colliders.append({"node": nodes[each.bone], "shape": {"capsule": capsule}})
        groups.append({"name": name, "colliders": list(range(first, len(colliders)))})
        own = joint | {"stiffness": chain.kind.stiffness}
        joints = [own | {"node": nodes[bone.name]} for bone in chain.bones]
        springs.append({"name": name, "joints": joints, "colliderGroups": [number]})
    return {"colliders": colliders, "colliderGroups": groups, "springs": springs}
