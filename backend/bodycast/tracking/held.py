"""Holding a person between looks: optical flow carries the last look's findings along."""

from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS

from ..perception.dense import SHARED_JOINTS
from ..perception.keypoints import BODY, NAMES, indices
from .cues import twins_of
from .landmarks import Pose, region_round
from .looks import Look
from .optical_flow import Flow
from .patches import Pyramid, box_round

_AGREEMENT = 0.07  # of the person's size: between MediaPipe's keypoints and the carried ones
_LEANING = np.radians(75)  # past which the network is shown the frame turned
_AS_JOINTS, _AS_KEYPOINTS = [JOINTS.index(n) for n in SHARED_JOINTS], indices(*SHARED_JOINTS)
_TWINS = twins_of(tuple(SHARED_JOINTS))


@dataclass(frozen=True, eq=False)
class Held:
    """The last look's findings, carried to a frame."""

    frame: Pyramid
    outline: Array  # (N, 2)
    joints: Array  # (27, 2)
    cells: Array  # (22, 5, 2)
    shown: Array  # (27,) which joints the look saw
    pose: Pose | None = None

    @staticmethod
    def of(frame: Pyramid, look: Look) -> "Held":
        cues = look.cues
        shown = cues.joint_confidence[0] > 0.2
        return Held(frame, look.outline, cues.joints[0], cues.cell_pixels[0], shown)

    @property
    def box(self) -> Array:
        """Box the carried cells, and the limbs that moved too fast for the flow."""
        pixels = self.outline
        if self.pose:
            body = self.pose.detection
            pixels = np.vstack([pixels, body.pixels[BODY][body.visibility[BODY] > 0.5]])
        return box_round(pixels, 0.025).clip(0, self.frame.size * 2)

    @property
    def is_gone(self) -> bool:
        """Whether next to nothing is left in the frame."""
        return bool((self.box[2:] - self.box[:2]).min() < 8)

    @property
    def turns(self) -> int:
        """The quarter turns of the frame that stand the person up for the network."""
        across, down = self.region[1] - self.region[0]
        lean = np.arctan2(across, -down)
        return round(lean / (np.pi / 2)) if abs(lean) > _LEANING else 0

    @property
    def region(self) -> Array:
        if self.pose:
            return self.pose.region
        keypoints = np.zeros((len(NAMES), 2))
        keypoints[_AS_KEYPOINTS] = self.joints[_AS_JOINTS]
        return region_round(keypoints)

    def carried(self, frame: Pyramid, flow: Flow) -> tuple["Held", Array]:
        """Move to the next frame. Also gives `Sighting.flow`."""
        moves, confidence = flow.at(self.cells.reshape(-1, 2))
        confidence *= frame.shows(self.cells.reshape(-1, 2) + moves)
        record = np.column_stack([self.cells.reshape(-1, 2), moves, confidence])
        along = flow.at(self.outline)[0]
        shift = np.median(along, 0)
        moved = replace(
            self,
            frame=frame,
            outline=self.outline + along,
            joints=self.joints + np.where(self.shown[:, None], flow.at(self.joints)[0], shift),
            cells=self.cells + moves.reshape(self.cells.shape),
            pose=self.pose and replace(self.pose, region=self.pose.region + shift),
        )
        return moved, record.reshape(*self.cells.shape[:2], -1).astype(np.float32)

    def with_pose(self, pose: Pose | None) -> "Held":
        """Take MediaPipe's pose in this frame, if it is this person's."""
        return replace(self, pose=pose if pose and self._agrees_with(pose) else None)

    def _agrees_with(self, pose: Pose) -> bool:
        """Whether MediaPipe found this person, if perhaps with left and right exchanged."""
        found, shown = pose.detection.pixels[_AS_KEYPOINTS], self.shown[_AS_JOINTS]
        misses = np.linalg.norm([found, found[_TWINS]] - self.joints[_AS_JOINTS], axis=2).min(0)
        size = 2 * np.linalg.norm(self.region[1] - self.region[0])
        return bool(shown.any() and np.median(misses[shown]) < _AGREEMENT * size)
