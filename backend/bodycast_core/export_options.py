"""The files that a person can be exported as, and the choices that go with them."""

from dataclasses import dataclass
from pathlib import Path

from .errors import BodycastError

RIGGED_SUFFIXES = (".glb", ".fbx", ".usd", ".usda", ".usdc", ".usdz")
STILL_SUFFIXES = (".obj", ".ply", ".pkl")  # these hold one pose
PARAMETER_SUFFIXES = (".npz", ".pkl")
EXPORT_SUFFIXES = (*RIGGED_SUFFIXES, ".abc", *STILL_SUFFIXES, ".npz")
PARTS = ("avatar", "scan", "body")
FEWEST_TRIANGLES = 1000
_FPS_RANGE = (1, 240)


def check_fps(fps: float) -> None:
    if not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise BodycastError("The frame rate must be between {} and {}.".format(*_FPS_RANGE))


@dataclass(frozen=True)
class ExportOptions:
    game: bool = False  # a T-pose at rest and four weights a vertex, for Unity and Unreal
    mixamo_names: bool = False
    triangles: int | None = None  # at most; what is lost goes into the normal map
    amass: bool = False  # an .npz in AMASS's layout, not in the smplx package's

    def check(self, path: Path) -> str:
        """The file's suffix in lower case, if these options suit it."""
        suffix = path.suffix.lower()
        if suffix not in EXPORT_SUFFIXES:
            raise BodycastError(f"Cannot export {path.name}: use {', '.join(EXPORT_SUFFIXES)}.")
        if (self.game or self.mixamo_names) and suffix not in RIGGED_SUFFIXES:
            raise BodycastError("The game preset and Mixamo's names are for glTF, FBX and USD.")
        if self.triangles is not None and suffix not in RIGGED_SUFFIXES:
            raise BodycastError("A triangle count is for glTF, FBX and USD.")
        if self.triangles is not None and self.triangles < FEWEST_TRIANGLES:
            raise BodycastError(f"A person needs at least {FEWEST_TRIANGLES:,} triangles.")
        if self.amass and suffix != ".npz":
            raise BodycastError("AMASS's layout is for .npz files.")
        return suffix
