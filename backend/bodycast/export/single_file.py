"""A result as one file of the user's choice, in its own pose or with clips."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.export.bvh import write_bvh
from bodycast_core.export.presets import distinct, preset_for
from bodycast_core.export.skeleton import RestPose
from bodycast_core.motion import BodyProportions, Motion, play
from bodycast_core.motion.editing import close_loop, repeat, trim
from bodycast_core.motion.face import FaceClip, face_weights, with_faces
from bodycast_core.motion.parameters import SmplxPerson, require_smplx, write_parameters
from bodycast_core.motion.stances import t_pose
from bodycast_core.motion.track import Track
from bodycast_core.options import (
    PARAMETER_SUFFIXES,
    RIGGED_SUFFIXES,
    STILL_SUFFIXES,
    ExportOptions,
    Playback,
)
from bodycast_core.process.staging import staged
from bodycast_core.records.avatar import Avatar
from bodycast_core.records.result import Result

from .gltf import scan_glb, skinned_glb
from .through_blender import export_with_blender


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    motion: Motion  # as its file has it
    playback: Playback
    is_cycle: bool = False  # then it goes on for as long as a face does


@dataclass(frozen=True, eq=False)
class Performance:
    """What a person is to play."""

    clips: Sequence[Clip]
    faces: Sequence[FaceClip]  # beside the one clip, or the person's own pose
    fps: float
    playback: Playback  # of faces that have no clip

    def on(self, person: Result | Avatar, loop_suffix: str) -> dict[str, Motion]:
        """Put the clips on a person, under distinct names."""
        figure = _figure(person.model, person.params)
        motions = [play(each.motion, figure, self.fps, each.playback) for each in self.clips]
        names = distinct([each.name for each in self.clips])
        names = [
            n + loop_suffix * bool(c.playback.loop) for n, c in zip(names, self.clips, strict=True)
        ]
        if self.faces:
            names = names or [Path(self.faces[0].name).stem]
            motions = [self._with_faces(person, *motions)]
        return dict(zip(names, motions, strict=True))

    def _with_faces(self, person: Result | Avatar, motion: Motion | None = None) -> Motion:
        shapes, playback = person.model.expression_names, self.playback
        if motion is None:
            motion = with_faces(_own_pose(person), self.faces, self.fps, shapes)
            motion = trim(motion, playback.start, playback.end)
            return repeat(close_loop(motion), int(playback.loop)) if playback.loop else motion
        if self.clips[0].is_cycle:
            steps = max(each.frame_count(self.fps) for each in self.faces) - 1
            motion = repeat(motion, max(math.ceil(steps / (len(motion) - 1)), 1))
        return with_faces(motion, self.faces, self.fps, shapes)


def write_file(
    result: Result,
    path: Path,
    options: ExportOptions,
    performance: Performance,
    part: str | None,
    blender: str | None,
) -> None:
    """Write the file of `bodycast.save_as`."""
    suffix = options.check(path)
    if suffix in PARAMETER_SUFFIXES:
        require_smplx(result.model.kind)
        part = "body"
    moves = bool(performance.clips or performance.faces)
    needs_rig = moves or options != ExportOptions() or suffix in (".vrm", ".bvh")
    result = _only(result, part, needs_rig, prefer_rig=suffix in RIGGED_SUFFIXES)
    preset = preset_for(options, suffix)
    for face in performance.faces:
        if face.head_rotvecs is None and (suffix == ".bvh" or not preset.morphs):
            raise BodycastError(f"{face.name} moves morphs, which this export would not have.")
    clips = performance.on(result.avatar or result, preset.loop_suffix) if moves else {}
    motion = next(iter(clips.values()), None)
    if motion and len(motion) > 1 and suffix in STILL_SUFFIXES:
        raise BodycastError(f"A {suffix} file holds one pose, not {len(motion):,} frames.")
    if motion and len(motion) == len(clips) == 1 and not options.engine:  # which stands at rest
        result, motion, clips = _in_pose(result, motion), None, {}
    person = result.avatar or result

    with staged(path) as stand_in:
        if suffix in PARAMETER_SUFFIXES:
            _write_parameters(result, stand_in, motion, options.amass)
        elif suffix in STILL_SUFFIXES:
            _write_mesh(result, stand_in)
        elif suffix == ".bvh":
            rest = RestPose(person.body.bind_joints, person.model.bind_rotations)
            write_bvh(stand_in, rest, motion or _own_pose(person))
        elif _needs_blender(options, suffix):
            export_with_blender(result, stand_in, options, clips, blender)
        elif result.scan is not None:
            stand_in.write_bytes(scan_glb(result.scan.mesh, result.scan_vertices))
        else:
            stand_in.write_bytes(skinned_glb(person, path, clips, options))


def write_track(track: Track, path: Path, fps: float, playback: Playback) -> None:
    """Write a tracked motion as BVH, on the tracked person's proportions if they are known."""
    model = open_body().scaled(track.scale)
    params = BodyParams.t_pose(track.shape if track.model_digest == model.digest else None)
    motion = play(track.motion, _figure(model, params), fps, playback)
    rest = RestPose(pose_body(model, params).bind_joints, model.bind_rotations)
    with staged(path) as stand_in:
        write_bvh(stand_in, rest, motion)


def _needs_blender(options: ExportOptions, suffix: str) -> bool:
    """Blender has the other formats, the decimation, and the bones' axes of the game options."""
    preset = preset_for(options, suffix)
    has_its_axes = not preset.skeleton and (options.game or options.mixamo_names)
    is_lighter = preset.triangles is not None or options.lods > 1
    return suffix not in (".glb", ".vrm") or has_its_axes or is_lighter


def _only(result: Result, part: str | None, needs_rig: bool, prefer_rig: bool) -> Result:
    """The result with no avatar or scan but the one to export."""
    if part is None:
        is_scan = result.scan is not None and not (needs_rig or prefer_rig)
        part = "avatar" if result.avatar else "scan" if is_scan else "body"
    if part == "scan" and needs_rig:
        raise BodycastError("A scan has no rig. Motions and options are for an avatar or a body.")
    avatar = result.avatar if part == "avatar" else None
    scan = result.scan if part == "scan" else None
    if part != "body" and not (avatar or scan):
        raise BodycastError(f"This result has no {part}. Make one with `bodycast {part}`.")
    return replace(result, avatar=avatar, scan=scan)


def _figure(model: BodyModel, params: BodyParams) -> BodyProportions:
    body = pose_body(model, replace(params, pose_rotvecs=t_pose()))
    return BodyProportions.of(body.bind_vertices, body.bind_joints, model.bind_rotations)


def _own_pose(person: Result | Avatar) -> Motion:
    return Motion.still(person.params.pose_rotvecs, person.body.joints[0])


def _in_pose(result: Result, pose: Motion) -> Result:
    person = result.avatar or result
    shift = pose.translation[0] - person.body.bind_joints[0]
    params = replace(person.params, pose_rotvecs=pose.pose_rotvecs[0], translation=shift)
    if pose.face:
        names = person.model.expression_names
        resting = dict(zip(names, params.expression, strict=False))
        params = replace(params, expression=face_weights(pose, names, resting)[0])
    if result.avatar:
        return replace(result, avatar=replace(result.avatar, params=params))
    return replace(result, params=params)


def _write_parameters(result: Result, path: Path, motion: Motion | None, amass: bool) -> None:
    model, params, body = result.model, result.params, result.body
    person = SmplxPerson(
        model.gender, params.shape, params.expression, body.bind_joints[0], model.relaxed_hands
    )
    write_parameters(path, person, motion or _own_pose(result), amass)


def _write_mesh(result: Result, path: Path) -> None:
    from .mesh_files import PosedMesh, write_obj, write_ply  # trimesh is slow to import

    if avatar := result.avatar:
        counts = {part.name: len(avatar.shown_faces(part)) for part in avatar.parts}
        surface = PosedMesh(avatar.body.vertices, avatar.shown, avatar.maps, counts)
    elif scan := result.scan:
        surface = PosedMesh(result.scan_vertices, scan.mesh, {"albedo": scan.mesh.texture_png})
    else:
        surface = PosedMesh(result.body.vertices, result.model)
    (write_obj if path.suffix.lower() == ".obj" else write_ply)(path, surface)
