"""What a worker does: a sample's two files, a clip's frames and truth, and the contact sheet."""

import io
import math
import zlib
from base64 import b64decode, b64encode
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import COCO_LIMB_JOINTS
from bodycast_core.formats.numeric_file import write_arrays
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm, transform

from ..assets.exif import with_focal_length
from ..assets.images import encode_jpeg, read_photo
from ..clips import Clip
from ..plan import ClipPlan, Plan
from ..sampling import Sampler
from .cycles import CyclesRenderer
from .labels import truth
from .tone_mapping import auto_exposure, tone_map

_FOCAL_TOLERANCE = 0.005  # EXIF holds whole millimetres; a worse match is left out
_THUMBNAIL_PIXELS = 256


class RenderJobs:
    def __init__(self, plan: Plan, device: str, threads: int) -> None:
        self._scratch = Path(bpy.app.tempdir)
        self.sampler = Sampler(plan)
        self.renderer = CyclesRenderer(plan.settings.photo.samples, self._scratch, device, threads)
        self._clip = lru_cache(maxsize=1)(self._prepare_clip)

    def answer(self, job: dict[str, Any]) -> dict[str, Any]:
        """Files go in and out as base64."""
        if "photos" in job:
            sheet = self.contact_sheet([b64decode(photo) for photo in job["photos"]])
            return {"sheet": b64encode(sheet).decode()}
        if "clip" in job:
            clip, arrays, gain = self._clip(ClipPlan(**job["clip"]), job["index"])
            if "frame" not in job:
                return {"truth": b64encode(_npz(arrays)).decode(), "frames": len(clip.motion)}
            sample = clip.frame(job["frame"])
            picture = tone_map(sample, *self.renderer.photograph(sample), gain)
            return {"photo": b64encode(self._jpeg(picture)).decode()}
        photo, labels = self.sample_files(job["split"], job["index"], job["dataset"])
        return {
            "photo": b64encode(photo).decode(),
            "truth": b64encode(labels).decode(),
            "broken": self.sampler.broken,
            "engine": self.renderer.description,
        }

    def sample_files(self, split: str, index: int, dataset: str) -> tuple[bytes, bytes]:
        """The JPEG and the .npz. `dataset` is the digest that ties a sample to its plan."""
        sample = self.sampler.draw(split, index)
        labels = truth(sample, self.sampler.base_body) | {"dataset": np.array(dataset)}
        layers = self.renderer.photograph(sample)
        jpeg = self._jpeg(tone_map(sample, *layers, auto_exposure(sample, *layers, labels)))
        focal_mm = _exif_focal_mm(sample.view.camera)
        return with_focal_length(jpeg, focal_mm) if focal_mm else jpeg, _npz(labels)

    def contact_sheet(self, photos: list[bytes]) -> bytes:
        path, thumbnails = self._scratch / "thumbnail.jpg", []
        for photo in photos:
            path.write_bytes(photo)
            thumbnails.append(read_photo(path, _THUMBNAIL_PIXELS))
        columns = math.ceil(math.sqrt(len(photos)))
        thumbnails += [0 * thumbnails[0]] * (-len(photos) % columns)
        rows = [np.hstack(thumbnails[at : at + columns]) for at in range(0, len(photos), columns)]
        return encode_jpeg(np.vstack(rows), 90, self._scratch)

    def _prepare_clip(self, plan: ClipPlan, index: int) -> tuple[Clip, dict[str, Array], Array]:
        """A clip, its truth, and the exposure that its first frame sets for all."""
        clip = Clip(self.sampler, plan, index)
        first, camera = clip.frame(0), clip.stage.view.camera
        labels = truth(first, self.sampler.base_body)
        gain = auto_exposure(first, *self.renderer.photograph(first), labels)
        joints = transform(camera.camera_from_world, clip.joints())
        over_time = {
            "fps": np.array(plan.fps),
            "up": camera.camera_from_world[:3, 1],
            "joints_camera": joints,
            "limb_joints": joints[:, COCO_LIMB_JOINTS],
            "motion_pose_rotvecs": clip.motion.pose_rotvecs,
            "motion_pelvis": clip.motion.translation,
        }
        return clip, labels | over_time, gain

    def _jpeg(self, picture: Array) -> bytes:
        return encode_jpeg(picture, self.sampler.plan.settings.photo.jpeg_quality, self._scratch)


def _exif_focal_mm(camera: Camera) -> int | None:
    """The tag's value, if a reader would get this camera from it: a crop's is off centre."""
    focal_mm = round(camera.focal_mm)
    read = intrinsics_from_focal_mm(focal_mm, *camera.image_size)
    return focal_mm if np.allclose(read, camera.intrinsics, _FOCAL_TOLERANCE) else None


def _npz(arrays: dict[str, Array]) -> bytes:
    """Encode arrays as an .npz file, at zlib's fastest level."""
    stream = io.BytesIO()
    write_arrays(stream, arrays, partial(zlib.compressobj, 1))
    return stream.getvalue()
