"""A result as one file of the user's choice, in its own pose or with a motion."""

from dataclasses import replace
from pathlib import Path

from bodycast_core.body.model import pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.motion import BodyProportions, Motion, play
from bodycast_core.motion.parameters import SmplxPerson, require_smplx, write_parameters
from bodycast_core.motion.stances import t_pose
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


def write_file(
    result: Result,
    path: Path,
    options: ExportOptions,
    *,
    motion: Motion | None,
    clip: str,
    fps: float,
    playback: Playback,
    part: str | None,
    blender: str | None,
) -> None:
    """Write the file of `bodycast.save_as`. The motion is as its file has it."""
    suffix = options.check(path)
    if suffix in PARAMETER_SUFFIXES:
        require_smplx(result.model.kind)
        part = "body"
    needs_rig = motion is not None or options != ExportOptions()
    result = _only(result, part, needs_rig, prefer_rig=suffix in RIGGED_SUFFIXES)
    if motion is not None:
        motion = play(motion, _figure(result.avatar or result), fps, playback)
        if len(motion) > 1 and suffix in STILL_SUFFIXES:
            raise BodycastError(f"A {suffix} file holds one pose, not {len(motion):,} frames.")
        if len(motion) == 1:
            result, motion = _in_pose(result, motion), None

    with staged(path) as stand_in:
        if suffix in PARAMETER_SUFFIXES:
            _write_parameters(result, stand_in, motion, options.amass)
        elif suffix in STILL_SUFFIXES:
            _write_mesh(result, stand_in)
        elif suffix != ".glb" or options != ExportOptions():
            export_with_blender(result, stand_in, options, motion, clip, blender)
        elif result.scan is not None:
            stand_in.write_bytes(scan_glb(result.scan.mesh, result.scan_vertices))
        else:
            stand_in.write_bytes(skinned_glb(result.avatar or result, motion, clip))


def _only(result: Result, part: str | None, needs_rig: bool, prefer_rig: bool) -> Result:
    """The result with no avatar or scan but the one to export."""
    if part is None:
        is_scan = result.scan is not None and not (needs_rig or prefer_rig)
        part = "avatar" if result.avatar else "scan" if is_scan else "body"
    if part == "scan" and needs_rig:
        raise BodycastError("A scan has no rig. Motions and options are for an avatar or a body.")
    avatar = result.avatar if part == "avatar" else None
    scan = result.scan if part == "scan" and result.scan and result.scan.mesh else None
    if part != "body" and not (avatar or scan):
        raise BodycastError(f"This result has no {part}. Make one with `bodycast {part}`.")
    return replace(result, avatar=avatar, scan=scan)


def _figure(person: Result | Avatar) -> BodyProportions:
    body = pose_body(person.model, replace(person.params, pose_rotvecs=t_pose()))
    return BodyProportions.of(body.bind_vertices, body.bind_joints, person.model.bind_rotations)


def _in_pose(result: Result, pose: Motion) -> Result:
    person = result.avatar or result
    shift = pose.translation[0] - person.body.bind_joints[0]
    params = replace(person.params, pose_rotvecs=pose.pose_rotvecs[0], translation=shift)
    if result.avatar:
        return replace(result, avatar=replace(result.avatar, params=params))
    return replace(result, params=params)


def _write_parameters(result: Result, path: Path, motion: Motion | None, amass: bool) -> None:
    model, params, body = result.model, result.params, result.body
    person = SmplxPerson(
        model.gender, params.shape, params.expression, body.bind_joints[0], model.relaxed_hands
    )
    motion = motion or Motion.still(params.pose_rotvecs, body.joints[0])
    write_parameters(path, person, motion, amass)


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
