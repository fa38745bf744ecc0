"""What a person's armature keeps, so that their fit can be corrected in any later session."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from bpy.types import Constraint, Image, Object

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.options import WORN
from bodycast_core.records.pins import Correction
from bodycast_core.records.result import Result

from .. import preferences
from ..person import parts, rigify
from ..person.importer import ScenePerson
from ..person.shape import PersonShape
from ..ui.properties import REQUEST_OPTIONS
from . import fingerprints
from .paint_transfer import ORIGINALS, originals_of

SHADING = "_bodycast_shading"  # of the camera's data, so that it leaves with the photo
_SETTLED = ("person", "focal_mm", "auto_rotate")  # by the stored photo and its correction
_KEPT_OPTIONS = [
    name for name, each in REQUEST_OPTIONS.items() if "fit" in each.kinds and name not in _SETTLED
] + [*WORN]

_read = lru_cache(maxsize=4)(Correction.read)  # every redraw asks


@dataclass(frozen=True)
class FitRecord:
    """A person's fit, at its first scale. It is a custom property, so undo and saving cover it."""

    rig: Object

    @staticmethod
    def attach(
        rig: Object,
        result: Result,
        request: wire.Request | None,
        in_group: bool,
        more_photos: Sequence[Path | bytes],
    ) -> None:
        """A result that was opened from a file comes without its request."""
        if not len(result.found_keypoints):
            return
        options: dict[str, Any] = {
            "gender": result.model.gender,
            "completion": result.completed_png is not None,
        }
        if request is not None:
            options = {name: getattr(request, name) for name in _KEPT_OPTIONS}
        elif not result.scale_is_guess:
            options["height"] = round(result.measurements.height, 4)
        for part in FitRecord(rig).parts:
            if part.type == "MESH":
                fingerprints.stamp(part)
        rig[parts.FIT] = {
            "correction": replace(Correction.of(result), hold_shape=bool(more_photos)).text(),
            "options": json.dumps(options),
            "is_smplx": result.model.kind == "smplx",
            "in_group": in_group,
            "more_photos": json.dumps(
                [str(each) for each in more_photos if isinstance(each, Path)]
            ),
            "frames": {str(k): v for k, v in enumerate(more_photos) if isinstance(v, bytes)},
        }
        FitRecord(rig).note_build(result)

    def note_build(self, result: Result) -> None:
        """Remember what the person's meshes were just built from."""
        kind = "avatar" if result.avatar else "scan" if result.scan else "fit"
        self.fields.update({"kind": kind, "is_stale": False})
        self.keep_mask(result.mask_png)
        if result.parsing_png and not self.painted_parsing:
            self.keep_parsing(result.parsing_png, is_painted=False)
        assert self.camera is not None
        self.camera.data.pop(ORIGINALS, None)
        self.camera.data[ORIGINALS] = originals_of(result)
        if scan := result.scan:
            self.camera.data.pop(SHADING, None)
            maps = {"albedo": scan.albedo_front_png, "normals": scan.normal_front_png}
            self.camera.data[SHADING] = maps

    @staticmethod
    def of(member: Object | None) -> "FitRecord | None":
        avatar = ScenePerson.of(member)
        return FitRecord(avatar.rig) if avatar and parts.FIT in avatar.rig else None

    @property
    def fields(self) -> Any:
        return self.rig[parts.FIT]

    @property
    def correction(self) -> Correction:
        return _read(self.fields["correction"])

    @property
    def warnings(self) -> tuple[str, ...]:
        try:
            return self.correction.warnings
        except BodycastError:
            return ()  # `obstacle` gives the cause

    @property
    def camera(self) -> Object | None:
        return parts.camera_of(self.rig)

    @property
    def photo(self) -> Image | None:
        return parts.photo_of(self.rig)

    @property
    def shading_maps(self) -> tuple[bytes, bytes] | None:
        """The PNG files of the front's albedo and normals, which tell the photo's light."""
        maps = self.camera.data.get(SHADING) if self.camera else None
        return maps and (maps["albedo"], maps["normals"])

    @property
    def parts(self) -> list[Object]:
        """What came with the armature and still belongs to it."""
        return list(parts.parts_of(self.rig).values())

    @property
    def more_photos(self) -> list[Path]:
        """The person's other photos, which the .blend does not hold."""
        return [Path(path) for path in json.loads(self.fields["more_photos"])]

    @property
    def frames(self) -> list[bytes]:
        """The JPEGs of the person's other sides, if they were made from a video."""
        return list(self.fields.get("frames", {}).values())

    def obstacle(self) -> str | None:
        """Why the fit cannot be corrected now."""
        try:
            _read(self.fields["correction"])
        except BodycastError as error:
            return str(error)
        animation, camera = self.rig.animation_data, self.camera
        if camera is None:
            return "Pins need the photo in the person's own camera, which was deleted."
        if self.photo is None:
            return "Pins need the photo, which was removed from this file."
        if camera not in self.parts:
            return "Pins need the person's own camera, parented to their armature."
        if self.photo.packed_file is None:
            return "Pins need the photo packed: use File > External Data > Pack Resources."
        if not self.rig.is_editable:
            return "Pins cannot change a linked person."
        if self.rig.hide_viewport:
            return "Pins cannot change an armature that is disabled in viewports."
        if rigify.is_driven(self.rig):
            return "Pins cannot pose a control rig. Untick Use Control Rig first."
        if animation and (animation.action or any(not t.mute for t in animation.nla_tracks)):
            return (
                "Pins work on the photo's pose. Remove the person's animation first: "
                "Photo, under Animate, puts a clip aside."
            )
        if any(_acts(each) for bone in self.rig.pose.bones for each in bone.constraints):
            return "Pins cannot pose bones that have constraints. Switch those off first."
        return None

    def as_it_stands(self) -> Correction:
        """A person who was reshaped keeps that shape, and pins then change the pose alone."""
        correction, figure = self.correction, PersonShape(self.rig)
        if not figure.was_reshaped:
            return correction
        params = replace(correction.params, shape=figure.shape)
        return replace(correction, params=params, hold_shape=True).scaled(figure.scale)

    def keep(self, correction: Correction) -> None:
        """The inverse of `as_it_stands`: a reshape is left out, so that it can be reset."""
        last = self.correction
        kept = correction.scaled(last.model_size / correction.model_size)
        if correction.hold_shape:
            kept = replace(kept, params=replace(kept.params, shape=last.params.shape))
        self.fields["correction"] = replace(kept, hold_shape=last.hold_shape).text()

    def keep_mask(self, mask_png: bytes) -> None:
        self.fields.pop("mask_png", None)  # bytes that replace others are cut at their first zero
        self.fields["mask_png"] = mask_png

    def keep_parsing(self, parsing_png: bytes, is_painted: bool) -> None:
        self.fields.pop("parsing_png", None)
        self.fields.update({"parsing_png": parsing_png, "parsing_is_painted": is_painted})

    @property
    def painted_parsing(self) -> bytes | None:
        """The parsing that rebuilds are given, once the user has painted one."""
        return self.fields["parsing_png"] if self.fields.get("parsing_is_painted") else None

    def keep_options(self, options: Mapping[str, Any]) -> None:
        """Make these part of every later request."""
        self.fields["options"] = json.dumps(json.loads(self.fields["options"]) | dict(options))

    def request(self, kind: str, correction: Correction, **more: Any) -> wire.Request:
        options = json.loads(self.fields["options"]) | more
        body = options.get("body")
        if self.fields["is_smplx"] and not (body and Path(body).exists()):
            options["body"] = preferences.path_for_backend(preferences.get().smplx_path) or body
            if not options["body"]:
                raise BodycastError("Choose your SMPL-X file in the add-on's preferences.")
        return wire.Request(kind, self.rig.name, correction.text(), **options)

    def files(self, mask_png: bytes | None = None) -> Sequence[bytes]:
        assert self.photo is not None
        return self.photo.packed_file.data, mask_png or self.fields["mask_png"]


def _acts(constraint: Constraint) -> bool:
    """Whether a constraint has any effect. One whose target was deleted has none."""
    return bool(constraint.enabled and constraint.influence and getattr(constraint, "target", 1))
