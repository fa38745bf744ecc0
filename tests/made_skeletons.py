"""Skeletons of many families that play a known motion, written as BVH."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from bodycast_core.body.model import global_rotations
from bodycast_core.body.skeleton import FINGERS, JOINT, JOINT_NAMES, PARENTS
from bodycast_core.geometry.rotations import rotation_between, rotvecs_to_matrices, unit
from bodycast_core.motion import Motion, read_motion
from bodycast_core.motion.clip import t_posed_body
from bodycast_core.motion.stances import a_pose

LIMBS = ("hip", "knee", "ankle", "foot", "collar", "shoulder", "elbow", "wrist")


@dataclass(frozen=True)
class Family:
    trunk: str  # the pelvis, the spine's bones; the neck's bones; the head
    limbs: str  # names for LIMBS, with {} for the side; "-" for a bone that it lacks
    sides: tuple = ("Left", "Right")
    finger: str = ""  # with {0} for the side, {1} for the finger and {2} for the link
    fingers: tuple = ("Index", "Middle", "Pinky", "Ring", "Thumb")
    twist: str = ""  # a twist bone's name, from its limb bone's
    twist_in_line: bool = True
    root: str = ""
    extras: set = field(default_factory=set)


HUMAN_IK = "{}UpLeg {}Leg {}Foot {}ToeBase {}Shoulder {}Arm {}ForeArm {}Hand"

FAMILIES = {
    "xsens": Family(
        "Hips Chest Chest2 Chest3 Chest4; Neck; Head",
        "{}Hip {}Knee {}Ankle {}Toe {}Collar {}Shoulder {}Elbow {}Wrist",
    ),
    "biovision": Family(
        "Hips Chest; Neck; Head", "{}UpLeg {}LowLeg {}Foot - {}Collar {}UpArm {}LowArm {}Hand"
    ),
    "daz": Family(
        "hip abdomenLower abdomenUpper chestLower chestUpper; neckLower neckUpper; head",
        "{}ThighBend {}Shin {}Foot {}Toe {}Collar {}ShldrBend {}ForearmBend {}Hand",
        ("l", "r"),
        "{0}{1}{2}",
        ("Index", "Mid", "Pinky", "Ring", "Thumb"),
        "{}Twist",
        extras={"own pelvis", "metacarpals", "face"},
    ),
    "human_ik": Family(
        "Hips Spine Spine1 Spine2 Spine3 Spine4 Spine5; Neck Neck1; Head",
        HUMAN_IK,
        finger="{0}Hand{1}{2}",
        twist="{}Roll",
        root="Reference",
    ),
    "no_neck": Family("Hips Spine; ; Head", HUMAN_IK.replace("{}Shoulder", "-")),
    "unreal": Family(
        "pelvis spine_01 spine_02 spine_03 spine_04 spine_05; neck_01 neck_02; head",
        "thigh_{} calf_{} foot_{} ball_{} clavicle_{} upperarm_{} lowerarm_{} hand_{}",
        ("l", "r"),
        "{1}_0{2}_{0}",
        FINGERS,
        "{}_twist_01",
        twist_in_line=False,
        root="root",
        extras={"ik", "metacarpals"},
    ),
    "rigify": Family(
        "DEF-spine DEF-spine.001 DEF-spine.002 DEF-spine.003; DEF-spine.004 DEF-spine.005; "
        "DEF-spine.006",
        "DEF-thigh.{} DEF-shin.{} DEF-foot.{} DEF-toe.{} DEF-shoulder.{} DEF-upper_arm.{} "
        "DEF-forearm.{} DEF-hand.{}",
        ("L", "R"),
        "DEF-f_{1}.0{2}.{0}",
        FINGERS,
        "{}.001",
        root="root",
        extras={"loose limbs", "ik"},
    ),
    "vrm": Family(
        "J_Bip_C_Hips J_Bip_C_Spine J_Bip_C_Chest J_Bip_C_UpperChest; J_Bip_C_Neck; J_Bip_C_Head",
        " ".join(
            f"J_Bip_{{}}_{name}"
            for name in (
                "UpperLeg",
                "LowerLeg",
                "Foot",
                "ToeBase",
                "Shoulder",
                "UpperArm",
                "LowerArm",
                "Hand",
            )
        ),
        ("L", "R"),
        "J_Bip_{0}_{1}{2}",
        ("Index", "Middle", "Little", "Ring", "Thumb"),
        root="Root",
        extras={"hair and skirt", "face"},
    ),
    "bodycast": Family(
        "pelvis spine1 spine2 spine3; neck; head",
        " ".join(f"{{}}_{name}" for name in LIMBS),
        ("left", "right"),
        "{0}_{1}{2}",
        FINGERS,
        extras={"face"},
    ),
}


def known_motion(random, count=24):
    """Half a clip of walking and half of random poses with hinged limbs, on the move."""
    walk = read_motion("walk")
    frames = np.linspace(0, 66, count, endpoint=False).astype(int)
    poses, path = walk.pose_rotvecs[frames], walk.translation[frames]
    free = poses[1::2]
    free[:, :22] = random.normal(0, 0.12, (len(free), 22, 3))
    free[:, [1, 2, 16, 17]] += random.normal(0, 0.4, (len(free), 4, 3))
    free[:, [4, 5]] = random.uniform(0.3, 1.5, (len(free), 2, 1)) * [1, 0, 0]
    free[:, [18, 19]] = random.uniform(0.3, 2, (len(free), 2, 1)) * [[0, -1, 0], [0, 1, 0]]
    path[1::2, 1] += 0.15
    return Motion(poses, path, 30.0)


def bones_of(family, random):
    """Rows of a name, its parent's, the joint that moves it, and its place in the T-pose."""
    joints = t_posed_body().joints.astype(float)
    stretch = {name: random.uniform(0.92, 1.08) for name in LIMBS}
    for joint, name in list(enumerate(JOINT_NAMES))[1:]:
        bone = t_posed_body().joints[joint] - t_posed_body().joints[PARENTS[joint]]
        joints[joint] = joints[PARENTS[joint]] + bone * stretch.get(name.split("_")[-1], 1)
    rows, truth = [], {}

    def add(name, parent, joint, place=None):
        rows.append((name, parent, JOINT[joint], joints[JOINT[joint]] if place is None else place))
        if place is None:
            truth[joint] = name
        return name

    def between(first, second, share):
        return joints[JOINT[first]] * (1 - share) + joints[JOINT[second]] * share

    (hips, *spine), necks, (head,) = (part.split() for part in family.trunk.split(";"))
    root = family.root or None
    if root:
        rows.append((root, None, -1, np.array([0, -0.9, 0])))
    last = pelvis = add(hips, root, "pelvis")
    if "own pelvis" in family.extras:
        pelvis = add("pelvis", hips, "pelvis", np.array([0, 0.02, 0]))
    for name, level in zip(spine, np.linspace(0, 2, len(spine)), strict=True):
        joint = "spine3" if name == spine[-1] else f"spine{int(level) + 1}"
        last = chest = add(name, last, joint, between("spine1", "spine3", level / 2))
    for step, name in enumerate(necks):
        last = add(name, last, "neck", between("neck", "head", step / len(necks)))
    add(head, last, "head")
    if "face" in family.extras:
        for name, joint in (("Jaw", 22), ("LeftEye", 23), ("RightEye", 24)):
            add(name, head, "head", joints[joint])
    for side, mark, sign in zip(("left", "right"), family.sides, (1, -1), strict=True):
        names = dict(zip(LIMBS, family.limbs.replace("{}", mark).split(), strict=True))
        for part, name in names.items():
            last = {"hip": pelvis, "collar": chest}.get(part, last)
            if name == "-":
                continue
            loose = "loose limbs" in family.extras and part in ("hip", "collar", "shoulder")
            last = add(name, root if loose else last, joint := f"{side}_{part}")
            if family.twist and part in ("hip", "shoulder", "elbow"):
                middle = between(joint, JOINT_NAMES[PARENTS.index(JOINT[joint])], 0.5)
                twist = add(family.twist.format(name), name, joint, middle)
                last = twist if family.twist_in_line else last
        for finger, label in zip(FINGERS, family.fingers, strict=True) if family.finger else ():
            last, wrist = names["wrist"], f"{side}_wrist"
            if "metacarpals" in family.extras and finger != "thumb":
                place = between(wrist, f"{side}_{finger}1", 0.25)
                last = add(f"{label}_metacarpal_{mark}", last, wrist, place)
            for link in (1, 2, 3):
                last = add(family.finger.format(mark, label, link), last, f"{side}_{finger}{link}")
        if "ik" in family.extras:
            for part in ("ankle", "wrist"):
                add(
                    f"ik_{names[part][-6:]}",
                    root,
                    f"{side}_{part}",
                    joints[JOINT[f"{side}_{part}"]],
                )
        if "hair and skirt" in family.extras:
            for kind, last, joint, top, step in (
                ("Hair", head, "head", (0.07 * sign, 0.72, -0.06), 0.09),
                ("Skirt", hips, "pelvis", (0.16 * sign, 0.02, 0.05), 0.14),
            ):
                for link in range(4):
                    place = np.array(top) - (0, link * step, 0)
                    last = add(f"J_Sec_{mark}_{kind}{link}", last, joint, place)
    parents = {parent for _, parent, _, _ in rows}
    for name, _, joint, place in [row for row in rows if row[0] not in parents]:
        part = JOINT_NAMES[joint].split("_")[-1]
        tip = {"head": (0, 0.15, 0), "ankle": (0, -0.05, 0.14), "foot": (0, 0, 0.06)}.get(
            part, (np.sign(place[0]) * (0.15 if part == "wrist" else 0.02), 0, 0)
        )
        if part[-1] == "3":
            tip = place - joints[joint - 1]
        rows.append((f"{name}:end", name, joint, place + tip))
    return rows, truth


def skeleton_bvh(family, motion, random, rest="t", nameless=False):
    """The text of a file in a random unit and world, and its bones by joint.

    `rest` is "t", "a", "along x" or "rolled": bones along Y, each with a random roll.
    """
    rows, truth = bones_of(family, random)
    world = Rotation.from_euler("XY", [random.choice([0, 90]), 0], degrees=True).as_matrix()
    scale, order = random.choice([1, 39.37, 100]), random.choice(["ZXY", "XYZ", "YZX"])
    everywhere = random.random() < 0.5 or bool({"loose limbs", "ik"} & family.extras)
    moved = global_rotations(rotvecs_to_matrices(motion.pose_rotvecs.swapaxes(0, 1)))
    moved = np.concatenate([moved, np.tile(np.eye(3), (1, len(motion), 1, 1))])  # for the root
    bound = np.concatenate([global_rotations(rotvecs_to_matrices(a_pose())), [np.eye(3)]])
    index = {row[0]: number for number, row in enumerate(rows)}
    children = {name: [row[0] for row in rows if row[1] == name] for name in index}
    names = {name: f"b{n}" if nameless else name for name, n in index.items()}

    def carrier(name):  # the bone that it moves with, whichever it is parented to
        _, parent, joint, _ = rows[index[name]]
        if parent != (family.root or None) or joint < 1:
            return parent
        return next(row[0] for row in rows if row[2] == PARENTS[joint])

    def head(name, rotations, pelvis):
        _, _, joint, place = rows[index[name]]
        if joint < 0 or name == truth["pelvis"]:
            return 0 * pelvis + (pelvis if joint == 0 else 0)
        _, _, above, start = rows[index[carrier(name)]]
        return head(carrier(name), rotations, pelvis) + rotations[above] @ (place - start)

    def zero_frame(name):  # takes the T-pose to where zero rotations put the bone
        _, _, joint, place = rows[index[name]]
        if rest in ("t", "a") or joint < 0 or not children[name]:
            return world @ (bound[joint] if rest == "a" else np.eye(3))
        along = unit(rows[index[children[name][0]]][3] - place)
        along = np.array([0.0, 1, 0]) if abs(place[0]) < 1e-3 else along
        axis = np.eye(3)[int(rest == "rolled")]
        roll = random.uniform(0, 6.3) if rest == "rolled" else np.pi / 2 * random.integers(4)
        halfway = np.array([0, 0, 1.0])
        swing = rotation_between(halfway, axis) @ rotation_between(along, halfway)
        return rotvecs_to_matrices(roll * axis) @ swing

    frames = {name: zero_frame(name) for name in index}
    rotations = {name: world @ moved[rows[n][2]] @ frames[name].T for name, n in index.items()}
    heads = {name: scale * head(name, moved, motion.translation) @ world.T for name in index}
    still = bound if rest == "a" else np.tile(np.eye(3), (56, 1, 1))
    lines, columns = ["HIERARCHY"], []

    def describe(name, parent):
        offset = np.zeros(3)
        if parent:
            start, end = (head(each, still, np.array([0, 0.9, 0])) for each in (parent, name))
            offset = scale * frames[parent] @ still[rows[index[parent]][2]].T @ (end - start)
        is_end = name.endswith(":end")
        lines.append("End Site" if is_end else f"{'JOINT' if parent else 'ROOT'} {names[name]}")
        lines.extend(["{", "OFFSET {:f} {:f} {:f}".format(*offset)])
        if not is_end:
            undo = rotations[parent].swapaxes(1, 2) if parent else np.eye(3)
            channels = [f"{axis}rotation" for axis in order]
            if everywhere or parent in (None, family.root):
                channels = [f"{axis}position" for axis in "XYZ"] + channels
                columns.append((undo @ (heads[name] - heads.get(parent, 0))[..., None])[..., 0])
            local = Rotation.from_matrix(undo @ rotations[name])
            columns.append(local.as_euler(order, degrees=True, suppress_warnings=True))
            lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        for child in random.permutation(children[name]):
            describe(str(child), name)
        lines.append("}")

    describe(rows[0][0], None)
    lines += ["MOTION", f"Frames: {len(motion)}", "Frame Time: 0.0333333"]
    lines += [" ".join(f"{value:f}" for value in row) for row in np.hstack(columns)]
    return "\n".join(lines) + "\n", {joint: names[name] for joint, name in truth.items()}
