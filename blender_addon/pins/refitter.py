"""One edit of a person's fit, from the first request to the answer that stays."""

from dataclasses import replace

import numpy as np
from bpy.types import Context

from bodycast_core.body.model import PosedBody, chain_joints, global_rotations
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.records.pins import Correction, Edits

from ..backend.client import BackendJob
from ..backend.session import SLICE_SECONDS, session
from ..person.shape import PersonShape
from ..scene import rigs
from ..scene.axes import metres_per_unit, place_viewer
from .record import FitRecord


class Refitter:
    """Sends refits to the backend. Only the newest edit waits, so a drag never falls behind.

    It holds Blender data, so it must not outlive the operator that made it.
    """

    def __init__(self, record: FitRecord, effort: str, mask_png: bytes | None = None) -> None:
        self.record = record
        self.edits: Edits = record.correction.edits  # the wish
        self.is_dragging = False  # the shape then waits for the pin's last place
        self._effort, self._mask_png = effort, mask_png
        self._files = record.files(mask_png)
        self._first, self._first_text = record.as_it_stands(), record.fields["correction"]
        self._first_pose = [bone.matrix_basis.copy() for bone in record.rig.pose.bones]
        self._job: BackendJob | None = None
        self._sent: tuple[Edits, bool] | None = None

    @property
    def stage(self) -> str:
        return self._job.progress.stage if self._job else ""

    def advance(self, context: Context) -> bool:
        """Work for a moment, and say whether the person has caught up with `edits`."""
        wish = self.edits, self.is_dragging
        if self._job is None and wish != self._sent:
            last = self.record.as_it_stands()
            hold_shape = last.hold_shape or self.is_dragging
            last = replace(last, edits=self.edits, effort=self._effort, hold_shape=hold_shape)
            self._job = session.new_job(self.record.request("refit", last), self._files)
            self._sent = wish
        if self._job is not None and (answer := self._job.advance(SLICE_SECONDS)):
            self.close()
            show(context, self.record, Correction.read(answer[0].read().decode()))
        return self._job is None and self._sent == (self.edits, False)

    def finish(self) -> None:
        """Keep the refit. A scan cannot follow, so the body takes its place until a rebuild."""
        fields = self.record.fields
        fields["is_stale"] = fields["kind"] != "fit"
        if self._mask_png is not None:
            self.record.keep_mask(self._mask_png)
        if fields["kind"] == "scan":
            for part in (part for part in self.record.parts if part.type == "MESH"):
                part.hide_render = part.data.shape_keys is None
                part.hide_set(part.hide_render)

    def abandon(self, context: Context) -> None:
        """Leave the person as they were."""
        self.close()
        if self.record.fields["correction"] != self._first_text:
            show(context, self.record, self._first)
            self.record.fields["correction"] = self._first_text
            for bone, matrix in zip(self.record.rig.pose.bones, self._first_pose, strict=True):
                bone.matrix_basis = matrix

    def close(self) -> None:
        if self._job is not None:
            self._job.close()
            self._job = None


def show(context: Context, record: FitRecord, correction: Correction) -> None:
    """Give the person a correction's shape, pose and camera, and keep it."""
    rig, camera = record.rig, record.camera
    assert camera is not None
    if not (
        correction.hold_shape or np.array_equal(correction.params.shape, PersonShape(rig).shape)
    ):
        PersonShape(rig).refit(correction.params.shape)
    in_units = correction.scaled(1 / metres_per_unit(context))
    rigs.set_pose(rig, _skeleton(record, in_units))

    before = rig.matrix_world @ camera.matrix_parent_inverse @ camera.matrix_basis
    place_viewer(camera, in_units.camera.camera_from_world)
    view = camera.matrix_world.copy()  # as the armature sees it, wherever that stands
    camera.matrix_parent_inverse.identity()
    camera.matrix_basis = view
    if record.fields["in_group"]:  # the camera is everyone's, so it is the person who moves
        rig.matrix_world = before @ view.inverted()
    record.keep(correction)
    context.view_layer.update()


def _skeleton(record: FitRecord, correction: Correction) -> PosedBody:
    """The forward pass of the armature's own joints, without a mesh."""
    rest, params, no_vertices = rigs.model_joints(record.rig), correction.params, np.zeros((0, 3))
    turns = global_rotations(rotvecs_to_matrices(params.pose_rotvecs))
    turns = turns @ rigs.rest_rotations(record.rig).swapaxes(1, 2)
    joints = chain_joints(turns, rest) + rest[0] + params.translation
    offsets = joints - (turns @ rest[:, :, None])[:, :, 0]
    return PosedBody(no_vertices, joints, no_vertices, rest, turns, offsets)
