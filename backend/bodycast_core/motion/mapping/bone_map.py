"""A mapping from the 55 joints to another skeleton's bones, and its JSON file."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ...body.skeleton import JOINT, JOINT_NAMES, SIDES
from ...errors import BodycastError
from ...formats.textfile import read_text
from ...process.staging import staged
from ..skeleton_clip import SkeletonClip

LEG, ARM = ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")
LIMB_JOINTS = tuple(f"{side}_{joint}" for side in SIDES for joint in LEG + ARM)
REQUIRED_JOINTS = ("pelvis", *LIMB_JOINTS)
_MAX_FILE_BYTES = 10**5
_TRUSTED_CONFIDENCE = 0.5


@dataclass(frozen=True)
class BoneMap:
    """Bone names by joint name. A joint that has no bone is absent, and follows its parent."""

    bones: dict[str, str]
    confidence: float = 1.0  # from 0 to 1; a user's own mapping has 1
    weakest_point: str = ""  # a sentence on what limits the confidence

    @property
    def doubt(self) -> str:
        """Why the user should check this mapping; empty if it can be trusted."""
        return self.weakest_point if self.confidence < _TRUSTED_CONFIDENCE else ""

    def indices(self, clip: SkeletonClip) -> dict[int, int]:
        """Check the mapping against a clip, and give its bones' indices by joint index."""
        if missing := [joint for joint in REQUIRED_JOINTS if joint not in self.bones]:
            raise BodycastError(f"The bone mapping has no bone for {', '.join(missing[:3])}.")
        for joint, bone in self.bones.items():
            if bone not in clip.bones:
                raise BodycastError(
                    f"{clip.name} has no bone {bone!r}, which the mapping gives for {joint}."
                )
        limbs = [self.bones[joint] for joint in LIMB_JOINTS]
        if (repeated := max(limbs, key=limbs.count)) and limbs.count(repeated) > 1:
            raise BodycastError(f"The bone mapping gives {repeated!r} for two joints of limbs.")
        return {JOINT[joint]: clip.bones.index(bone) for joint, bone in self.bones.items()}


def read_bone_map(path: str | PathLike[str]) -> BoneMap:
    """Read a JSON object of bone names by joint name, where null means no bone."""
    path = Path(path)
    text = read_text(path, _MAX_FILE_BYTES)
    try:
        bones = json.loads(text)
        json.dumps(bones, ensure_ascii=False).encode()  # half a surrogate pair is no text
    except (ValueError, RecursionError) as error:
        raise BodycastError(
            f"{path.name} is not a bone mapping: it is not JSON ({error!s:.100})."
        ) from error
    if not isinstance(bones, dict) or not all(isinstance(b, str | None) for b in bones.values()):
        raise BodycastError(
            f'{path.name} is not a bone mapping, which looks like {{"pelvis": "Hips", ...}}.'
        )
    bones = {joint.strip().lower(): bone for joint, bone in bones.items()}
    if unknown := [joint for joint in bones if joint not in JOINT]:
        raise BodycastError(f"{path.name} names {unknown[0][:40]!r}, which is not a joint.")
    return BoneMap({joint: bone for joint, bone in bones.items() if bone})


def write_bone_map(path: str | PathLike[str], bone_map: BoneMap) -> None:
    """Write every joint, so that a user sees which ones can be filled in."""
    bones = {joint: bone_map.bones.get(joint) for joint in JOINT_NAMES}
    path = Path(path)
    if path.suffix.lower() != ".json":
        raise BodycastError(f"A bone mapping is saved as a .json file, not as {path.name}.")
    with staged(path) as stand_in:
        stand_in.write_text(json.dumps(bones, indent=2, ensure_ascii=False) + "\n", "utf-8")
