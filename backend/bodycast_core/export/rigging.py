"""A person's meshes on the skeleton that a preset asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT_NAMES
from ..motion.bone_names import MIXAMO_NAMES
from ..options import ExportOptions
from .humanoids import with_root
from .presets import Preset
from .skeleton import Bone, RestPose, Skeleton
from .skinning import BoundMesh, bone_weights, strongest
from .springs import Chain, find_chains, with_chain_weights

# Not quite under the hips, which Blender's FBX importer would then connect to it and hold still.
_ROOT_METRES = np.array([0, 0, -1e-5])


@dataclass(frozen=True, eq=False)
class ExportRig:
    skeleton: Skeleton
    chains: list[Chain]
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
        if options.root_motion and not skeleton.bone_of(0).parent:
            root = Bone("Root", "", None, _ROOT_METRES * rest.size, np.eye(3))
            skeleton = with_root(skeleton, root)
        if chains := find_chains(skeleton, meshes) if preset.springs else []:
            skeleton = skeleton.with_bones(*(bone for each in chains for bone in each.bones))
        return ExportRig(skeleton, chains, preset.game)

    def weights_of(self, mesh: BoundMesh) -> Array:
        """(V, B) weights of a mesh that follows the joints."""
        assert mesh.weights is not None
        weights = bone_weights(self.skeleton, mesh.vertices, mesh.weights)
        if self.chains:
            weights = with_chain_weights(self.skeleton, self.chains, mesh, weights)
        return strongest(self.skeleton, weights) if self.is_game else weights
