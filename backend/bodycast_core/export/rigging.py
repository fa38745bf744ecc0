"""A person's meshes on the skeleton that a preset asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..arrays import Array
from ..body.skeleton import JOINT_NAMES
from ..motion.bone_names import MIXAMO_NAMES
from ..options import ExportOptions
from .humanoids import with_root
from .presets import Preset
from .skeleton import RestPose, Skeleton
from .skinning import BoundMesh, bone_weights, strongest
from .springs import SpringGroup, find_springs, with_spring_weights


@dataclass(frozen=True, eq=False)
class ExportRig:
    skeleton: Skeleton
    springs: list[SpringGroup]
    is_game: bool

    @staticmethod
    def build(
        rest: RestPose,
        axes: Array,
        meshes: Sequence[BoundMesh],
        options: ExportOptions,
        preset: Preset,
    ) -> "ExportRig":
        """Rig meshes at rest. The 55 joints have these (55, 3, 3) axes, unless the preset has."""
        names = [
            f"mixamorig:{MIXAMO_NAMES[n]}" if options.mixamo_names else n for n in JOINT_NAMES
        ]
        skeleton = (
            preset.skeleton(rest) if preset.skeleton else Skeleton.of_joints(rest, axes, names)
        )
        if options.root_motion:
            skeleton = with_root(skeleton)
        if springs := find_springs(skeleton, meshes) if preset.springs else []:
            chains = (chain for group in springs for chain in group.chains)
            skeleton = skeleton.with_bones(*(bone for chain in chains for bone in chain))
        return ExportRig(skeleton, springs, preset.game)

    def weights_of(self, mesh: BoundMesh) -> Array:
        """(V, B) weights of a mesh that follows the joints."""
        assert mesh.weights is not None
        weights = bone_weights(self.skeleton, mesh.vertices, mesh.weights)
        if self.springs:
            weights = with_spring_weights(self.skeleton, self.springs, mesh, weights)
        return strongest(self.skeleton, weights) if self.is_game else weights
