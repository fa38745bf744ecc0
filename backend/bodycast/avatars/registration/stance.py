"""The body as it stands in one scan."""

from dataclasses import dataclass

from bodycast_core.body.model import BodyParams, PosedBody

from ...scanning.scanner import ScannedView
from .depth_maps import DepthMaps
from .icp import Landmarks
from .portrait import Portrait


@dataclass(frozen=True, eq=False)
class Stance:
    """The pose is the fit's, refined against the scan."""

    view: ScannedView
    scan: DepthMaps
    params: BodyParams
    body: PosedBody
    face: Landmarks
    is_close_up: bool = False  # only its head is where the photo's is
    portrait: Portrait | None = None  # once the head is fitted, if it is in the frame
