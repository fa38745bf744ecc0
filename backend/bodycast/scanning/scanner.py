"""From a person's evidence and fitted body to their scan."""

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.options import Options
from bodycast_core.records.scan import Scan

from ..perception.scene import Progress, Scene, Subject
from .maps import scan_maps
from .meshing import make_scan


def scan_person(
    scene: Scene,
    subject: Subject,
    body_camera: tuple[Array, Array, Array],
    options: Options,
    progress: Progress,
) -> Scan:
    """The clothed surface round a fitted body, given as its vertices, faces and joints."""
    mask, intrinsics, rgb = subject.evidence.mask, subject.evidence.intrinsics, scene.photo.rgb
    if mask is None:
        raise BodycastError("The person's outline was not found: give it with --mask.")
    vertices, faces, joints = body_camera
    progress(0.0, "Scanning")
    maps = scan_maps(scene.networks, subject.perception, rgb, mask, intrinsics, vertices, faces)
    progress(0.6, "Meshing")
    closed, detail = options.surface == "closed", options.detail_mm / 1000
    return make_scan(maps, intrinsics, detail, closed=closed, joints_camera=joints, photo=rgb)
