"""The options of an exported file, and the formats that each suits."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from ..errors import BodycastError
from ..names import as_text
from .table import option_field, table_of

GAME_SUFFIXES = (".glb", ".fbx")  # these hold several clips, and LODs
RIGGED_SUFFIXES = (*GAME_SUFFIXES, ".vrm", ".usd", ".usda", ".usdc", ".usdz")
ENGINE_SUFFIXES = {
    **dict.fromkeys(("unity", "unreal"), (".fbx",)),
    **dict.fromkeys(("godot", "web"), (".glb",)),
    "crowd": GAME_SUFFIXES,
}
STILL_SUFFIXES = (".obj", ".ply", ".pkl")  # these hold one pose
PARAMETER_SUFFIXES = (".npz", ".pkl")
EXPORT_SUFFIXES = (*RIGGED_SUFFIXES, ".abc", ".bvh", *STILL_SUFFIXES, ".npz")
PARTS = ("avatar", "scan", "body")
FEWEST_TRIANGLES = 1000


# fmt: off
@dataclass(frozen=True)
class ExportOptions:
    """What a user chooses for an exported file."""

    game: bool = option_field(
        False, bool, "Game", "A T-pose at rest, a neutral face and four weights a vertex")
    mixamo_names: bool = option_field(False, bool, "Mixamo Names", "Name the bones as Mixamo does")
    triangles: int | None = option_field(
        None, int, "Triangles", "At most so many, with the rest baked to normals", metavar="N")
    amass: bool = option_field(
        False, bool, "AMASS Layout", "An .npz in AMASS's layout, not the smplx package's")
    engine: str | None = option_field(
        None, str, "Engine", "The bones, pose and textures that an engine expects",
        choices={"unity": "An FBX for Unity's Humanoid, with its textures beside it",
                 "unreal": "An FBX on the skeleton of Unreal's mannequin",
                 "godot": "A glTF on Godot's humanoid profile",
                 "web": "A glTF with ARKit's shapes and visemes, for three.js and TalkingHead",
                 "crowd": "One mesh of 3,000 triangles and one material, under 1 MB"})
    root_motion: bool = option_field(
        False, bool, "Root Motion",
        "Add a root bone that carries a clip's travel. Unreal's and Godot's always do")
    lods: int = option_field(
        1, int, "LOD Count", "Levels of detail, each with half the triangles of the last",
        (1, 6), "levels")
    morphs: bool = option_field(True, bool, "Morphs", "Keep the expressions as morph targets")
    vrm_author: str = option_field("", str, "Author", "Who a VRM says made it", metavar="NAME")
    vrm_performers: str = option_field(
        "author", str, "Performers", "Who may act as a VRM's person",
        choices={"author": "Only its author", "licensed": "Those with a licence of their own",
                 "everyone": "Anyone"})
    vrm_commerce: str = option_field(
        "none", str, "Commerce", "Who may earn money with a VRM",
        choices={"none": "Nobody", "personal": "Individuals", "company": "Companies too"})
    vrm_sharing: bool = option_field(False, bool, "Allow Sharing", "Let others pass a VRM on")
    vrm_editing: bool = option_field(False, bool, "Allow Editing", "Let others change a VRM")
    # fmt: on

    def check(self, path: Path, clip_count: int = 0) -> str:
        """Refuse a file that these options do not suit, and return its suffix in lower case."""
        suffix = path.suffix.lower()
        if suffix not in EXPORT_SUFFIXES:
            raise BodycastError(f"Cannot export {path.name}: use {', '.join(EXPORT_SUFFIXES)}.")
        for text in (path.name, str(self.vrm_author)):  # both are written into the file
            if as_text(text) != text:
                raise BodycastError(f"{as_text(text)} is not UTF-8 text. Type that name anew.")
        for name, option in EXPORT_OPTIONS.items():
            option.check(value := getattr(self, name))
            if name.startswith("vrm_") and value != option.default and suffix != ".vrm":
                raise BodycastError("An author and permissions are for .vrm files.")
        if self.engine and suffix not in (suffixes := ENGINE_SUFFIXES[self.engine]):
            raise BodycastError(f"The {self.engine} preset writes {' or '.join(suffixes)} files.")
        if self.mixamo_names and (self.engine or suffix == ".vrm"):
            raise BodycastError("A preset or a VRM names its own bones: leave Mixamo's names out.")
        if (self.game or self.mixamo_names) and suffix not in RIGGED_SUFFIXES:
            raise BodycastError("The game preset and Mixamo's names are for glTF, FBX and USD.")
        if (self.triangles is not None or not self.morphs) and suffix not in RIGGED_SUFFIXES:
            raise BodycastError("A triangle count and morphs are for glTF, VRM, FBX and USD.")
        if (self.lods > 1 or self.root_motion or clip_count > 1) and suffix not in GAME_SUFFIXES:
            raise BodycastError("LODs, root motion and several clips are for glTF and FBX.")
        if self.triangles is not None and self.triangles < FEWEST_TRIANGLES:
            raise BodycastError(f"A person needs at least {FEWEST_TRIANGLES:,} triangles.")
        if self.amass and suffix != ".npz":
            raise BodycastError("AMASS's layout is for .npz files.")
        if clip_count and suffix == ".vrm":
            raise BodycastError("A .vrm file holds no clip or pose: its player moves it.")
        return suffix


class ExportKeywords(TypedDict, total=False):
    """`ExportOptions` as the keywords of `save_as` and `animate`."""

    game: bool
    mixamo_names: bool
    triangles: int | None
    amass: bool
    engine: str | None
    root_motion: bool
    lods: int
    morphs: bool
    vrm_author: str
    vrm_performers: str
    vrm_commerce: str
    vrm_sharing: bool
    vrm_editing: bool


EXPORT_OPTIONS = table_of(ExportOptions)
