"""Bake the open body from Anny:  python scripts/bake_open_body.py  (needs the `bake` extra)."""

import re
from typing import Any

import anny
import numpy as np
import torch

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import BASIS_STEP_METRES, BODY_FILE, SURFACE_VERTICES
from bodycast_core.body.skeleton import FINGERS, JOINT, JOINT_COUNT, JOINT_NAMES, MIRRORED, SIDES
from bodycast_core.geometry.rotations import rotation_between, rotvecs_to_matrices, unit

PEOPLE, KEPT_PEOPLE, COMPONENTS = 8000, 3000, 64
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
MAKEHUMAN_FINGERS = {"thumb": 1, "index": 2, "middle": 3, "ring": 4, "pinky": 5}
LIMB_BONES = {
    "hip": "upperleg01",
    "knee": "lowerleg01",
    "ankle": "foot",
    "collar": "clavicle",
    "shoulder": "upperarm01",
    "elbow": "lowerarm01",
    "wrist": "wrist",
    "eye_smplhf": "eye",
} | {
    f"{finger}{link}": f"finger{number}-{link}"
    for finger, number in MAKEHUMAN_FINGERS.items()
    for link in (1, 2, 3)
}
TRUNK_BONES = {
    "pelvis": "spine05",
    "spine1": "spine04",
    "spine2": "spine02",
    "spine3": "spine01",
    "neck": "neck01",
    "head": "head",
    "jaw": "jaw",
}
# Standard deviations of the local changes, by the first pattern that matches. Changes that shift
# a part sideways or off its joints are left out.
LOCAL_SPREADS = {
    r"^(head|neck|hip|torso|nose|mouth|.-foot|.-hand)-trans-out|^(hip|torso|.-foot)-trans": 0.0,
    r"^(head|neck)-(trans|angle)|bulge|navel|leg-scale-vert|^(upper|lower)legs-height": 0.0,
    r"arm-length|leg-height|shoulder-dist|hips-circ|waist-circ|buttocks|vshape": 0.3,
    r"^(head|forehead|chin|nose|mouth|eyebrows|.-(cheek|eye|ear))-": 0.25,
    r"": 0.17,
}
FOLLOWS_FAT = r"fat-incr|waist-circ|pregnant|neck-double|neck-circ|thigh-circ"
FOLLOWS_MUSCLE = r"muscle|vshape"
# Where the left hand's bones point in the T-pose.
FINGER_SPLAY = {"index": 0.08, "middle": 0.0, "ring": -0.08, "pinky": -0.2}
THUMB_DIRECTIONS = [(0.6, -0.15, 0.78), (0.78, -0.2, 0.58), (0.8, -0.2, 0.55)]
COLLAR_DROP_RADIANS = 0.17
X, Y, Z = np.eye(3)


def sample_people(source: Any, random: np.random.Generator) -> tuple[Array, dict[str, Array]]:
    """Anny's (N, K) blend shape coefficients of adults, and their traits."""
    male = np.arange(PEOPLE) % 2 == 0
    fat = random.gamma(3.0, 1.0, PEOPLE).clip(0, 9) / 3 - 1  # mean 0, with a long heavy tail
    athletic = (random.random(PEOPLE) < 0.15) * random.uniform(0.3, 1, PEOPLE)
    stature = np.where(male, 1.73, 1.6) + random.normal(0, 0.045, PEOPLE)  # traits add more
    ancestry = random.dirichlet([0.4] * 3, PEOPLE).T
    traits = {
        "gender": np.abs(~male - np.abs(random.normal(0, 0.08, PEOPLE))),
        "age": 2 / 3 + random.beta(1, 2, PEOPLE) / 3,
        "weight": (0.8 + 0.62 * fat + 0.3 * athletic).clip(0, 1.7),
        "muscle": (random.normal(0.47, 0.14, PEOPLE) - 0.1 * fat + 0.6 * athletic).clip(0.1, 1.2),
        "height": 0.5 + (stature - np.where(male, 1.90, 1.765)) / 1.09,
        "proportions": random.beta(3, 3, PEOPLE),
        "cupsize": (random.normal(0.5, 0.16, PEOPLE) + 0.1 * fat).clip(0, 1),
        "firmness": random.beta(4, 3, PEOPLE),
        **dict(zip(("african", "asian", "caucasian"), ancestry, strict=True)),
    }
    tied: dict[str, Array] = {}
    changes = {}
    for label in source.local_change_labels:
        spread = next(each for key, each in LOCAL_SPREADS.items() if re.search(key, label))
        value = random.normal(0, spread, PEOPLE)
        value += 0.22 * fat * bool(re.search(FOLLOWS_FAT, label))
        value += 0.6 * athletic * bool(re.search(FOLLOWS_MUSCLE, label))
        changes[label] = torch.tensor(tied.setdefault(re.sub("^[lr]-", "", label), value))
    coefficients = source.get_phenotype_blendshape_coefficients(
        **{name: torch.tensor(value) for name, value in traits.items()}, local_changes=changes
    )
    return coefficients.numpy(), traits | {"male": male}


def bones_of_joints() -> dict[int, list[str]]:
    """The MakeHuman bones that start at each joint."""
    bones = {JOINT[joint]: [bone] for joint, bone in TRUNK_BONES.items()}
    for side, suffix in zip(SIDES, "LR", strict=True):
        bones |= {JOINT[f"{side}_{key}"]: [f"{bone}.{suffix}"] for key, bone in LIMB_BONES.items()}
        bones[JOINT[f"{side}_foot"]] = [f"toe{toe}-1.{suffix}" for toe in range(1, 6)]
    return bones


def merge_bones(source: Any) -> tuple[Array, Array]:
    """(55, B) matrices that give joints from bone heads, and weights from bone weights."""
    placing, weighting = np.zeros((2, JOINT_COUNT, len(source.bone_labels)))
    for joint, bones in bones_of_joints().items():
        placing[joint, [source.bone_labels.index(bone) for bone in bones]] = 1 / len(bones)
    weighting[0, 0] = 1
    for bone, parent in list(enumerate(source.bone_parents))[1:]:
        starts = placing[:, bone] > 0
        weighting[:, bone] = starts if starts.any() else weighting[:, parent]
    return placing, weighting


def frame(along: Array, forward: Array) -> Array:
    """The rotation that takes +X to `along`, and +Z as near to `forward` as it can."""
    up = unit(np.cross(forward, along))
    return np.column_stack([unit(along), up, np.cross(unit(along), up)])


def bind_rotations(joints: Array, fingertips: dict[str, Array]) -> Array:
    """Each bone's turn from the T-pose to the A-pose that these joints stand in."""
    at = {name.removeprefix("left_"): joints[JOINT[name]] for name in JOINT_NAMES}
    upper_arm, forearm = at["elbow"] - at["shoulder"], at["wrist"] - at["elbow"]
    turns = {
        "hip": rotation_between(-Y, (at["ankle"] - at["hip"]) * (X + Y)),
        "collar": rotvecs_to_matrices(-COLLAR_DROP_RADIANS * Z),
        "shoulder": frame(upper_arm, forearm),
        "wrist": frame(
            (at["middle1"] + at["ring1"] + at["index1"]) / 3 - at["wrist"],
            at["index1"] - at["pinky1"],
        ),
    }
    turns["knee"] = turns["hip"]
    turns["elbow"] = rotation_between(upper_arm, forearm) @ turns["shoulder"]
    for finger in FINGERS:
        chain = [*(at[f"{finger}{link}"] for link in (1, 2, 3)), fingertips[finger]]
        turn = turns["wrist"]
        for link, bone in enumerate(np.diff(chain, axis=0)):
            flat = THUMB_DIRECTIONS[link] if finger == "thumb" else (1, 0, FINGER_SPLAY[finger])
            turn = turns[f"{finger}{link + 1}"] = rotation_between(turn @ flat, bone) @ turn
    rotations, mirror = np.tile(np.eye(3), (JOINT_COUNT, 1, 1)), np.diag([-1, 1, 1])
    for name, turn in turns.items():
        rotations[JOINT[f"left_{name}"]] = turn
        rotations[MIRRORED[JOINT[f"left_{name}"]]] = mirror @ turn @ mirror
    return rotations


def principal_mixes(coefficients: Array, shapes: Array, importance: Array) -> tuple[Array, Array]:
    """PCA without building the meshes: (C, K) mixes of blend shapes, and (N, C) unit scores."""
    flat = (shapes * np.sqrt(importance)[:, None]).reshape(len(shapes), -1)
    values, vectors = np.linalg.eigh(flat @ flat.T)
    centred = coefficients - coefficients.mean(0)
    left = np.linalg.svd(centred @ (vectors * np.sqrt(values.clip(0))), full_matrices=False)[0]
    scores = left[:, :COMPONENTS] * np.sqrt(len(left))
    scores *= np.where((scores**3).mean(0) < 0, -1, 1)
    return scores.T @ centred / len(left), scores


def vertex_importance(vertices: Array, faces: Array) -> Array:
    """Mostly each vertex's area, with a share for all so that the dense face counts too."""
    a, b, c = vertices[faces].swapaxes(0, 1)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    areas = np.bincount(faces.ravel(), areas.repeat(3), len(vertices))
    return areas + 0.5 * areas[SURFACE_VERTICES].mean() * (areas > 0)


def triangulate(quads: Array, flip: Array) -> Array:
    quads = np.where(flip[:, None], np.roll(quads, 1, axis=1), quads)
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)


def main() -> None:
    source = anny.Anny(
        rig="makehuman",
        topology="makehuman",
        local_changes="default",
        facial_actions="all",
        phenotypes="all",
        extrapolate_phenotypes=True,
        phenotype_blendshapes="original",
        skinning_method="lbs",
    )
    coefficients, traits = sample_people(source, np.random.default_rng(0))
    placing, weighting = merge_bones(source)
    mean = coefficients.mean(0)

    def mean_of(template: torch.Tensor, shapes: torch.Tensor) -> Array:
        return (template.numpy() + np.tensordot(mean, shapes.numpy(), 1)) @ Y_UP.T

    template = mean_of(source.template_vertices, source.blendshapes)
    joints = placing @ mean_of(source.template_bone_heads, source.bone_heads_blendshapes)
    tails = mean_of(source.template_bone_tails, source.bone_tails_blendshapes)
    tips = {f: tails[source.bone_labels.index(f"{LIMB_BONES[f + '3']}.L")] for f in FINGERS}

    quads, uv_quads = source.faces.numpy(), source.face_texture_coordinate_indices.numpy()
    on_surface = np.isin(quads, SURFACE_VERTICES).all(1)
    quads, uv_quads = quads[on_surface], uv_quads[on_surface]
    diagonals = np.linalg.norm(template[quads[:, :2]] - template[quads[:, 2:]], axis=2)
    flip = diagonals[:, 1] < diagonals[:, 0]
    faces = triangulate(quads, flip)
    used_uv, uv_faces = np.unique(triangulate(uv_quads, flip), return_inverse=True)

    # The pelvis joint stays at the origin, so that no component is spent on moving the body.
    shapes = source.blendshapes.numpy() @ Y_UP.T
    joint_shapes = placing @ source.bone_heads_blendshapes.numpy() @ Y_UP.T
    expressions = shapes[[label.startswith("facial_action") for label in source.blendshape_labels]]
    shapes -= joint_shapes[:, :1]
    joint_shapes = joint_shapes - joint_shapes[:, :1]
    importance = vertex_importance(template, faces)[SURFACE_VERTICES]
    mixes, scores = principal_mixes(coefficients, shapes[:, SURFACE_VERTICES], importance)
    shape_basis = np.tensordot(mixes, shapes, 1)

    weights = source.dense_vertex_bone_weights.numpy() @ weighting.T
    weight_joints = np.argsort(-weights, axis=1)[:, :4]
    weight_values = np.take_along_axis(weights, weight_joints, 1)
    kept_traits = ("age", "weight", "muscle", "african", "asian", "caucasian")
    floats = {
        "template": template - joints[0],
        "joint_template": joints - joints[0],
        "joint_shape_basis": np.tensordot(mixes, joint_shapes, 1),
        "weight_values": weight_values / weight_values.sum(1, keepdims=True),
        "bind_rotations": bind_rotations(joints, tips),
        "uv": source.texture_coordinates.numpy()[used_uv],
        "population_shapes": scores[:KEPT_PEOPLE],
    } | {f"population_{name}": traits[name][:KEPT_PEOPLE] for name in kept_traits}
    arrays: dict[str, Any] = {name: each.astype(np.float32) for name, each in floats.items()}
    np.savez_compressed(
        BODY_FILE,
        faces=faces,
        uv_faces=uv_faces.reshape(-1, 3).astype(np.int32),
        shape_basis=np.round(shape_basis / BASIS_STEP_METRES).astype(np.int16),
        expression_basis=np.round(expressions / BASIS_STEP_METRES).astype(np.int16),
        expression_names=np.array(source.facial_action_labels),
        weight_joints=weight_joints.astype(np.uint8),
        population_male=traits["male"][:KEPT_PEOPLE],
        **arrays,
    )
    truth = np.tensordot(coefficients[:100] - mean, shapes, 1)
    error = np.linalg.norm(truth - np.tensordot(scores[:100], shape_basis, 1), axis=2)
    print(f"{BODY_FILE.name}: {BODY_FILE.stat().st_size / 1e6:.1f} MB")
    print(f"{COMPONENTS} components leave {1000 * error[:, SURFACE_VERTICES].mean():.2f} mm")


if __name__ == "__main__":
    main()
