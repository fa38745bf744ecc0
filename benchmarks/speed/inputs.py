"""The small and large inputs. All are made from one photo, when a row first needs them."""

import importlib
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from bodycast.photo import encode_jpeg, read_photo
from bodycast_core.arrays import Array

from .command_line import COMMAND

ROOT = Path(__file__).parents[2]
_GRAIN = 14  # in levels. Without it, an enlarged photo would be a small file, quick to decode
_GROUP_HEIGHT = 1000
_FPS = 30


def _of_the_tests(module: str) -> ModuleType:
    sys.path.append(str(ROOT / "tests"))
    return importlib.import_module(module)


@dataclass(frozen=True)
class Inputs:
    source: Path  # a photo of one whole person
    folder: Path

    def photo(self, megapixels: float) -> Path:
        if not (path := self.folder / f"{megapixels:g}MP.jpg").exists():
            rgb = read_photo(self.source).rgb
            scale = (3e6 * megapixels / rgb.size) ** 0.5
            method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
            rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=method)
            grain = np.random.default_rng(0).integers(0, _GRAIN, rgb.shape, np.uint8)
            path.write_bytes(encode_jpeg(cv2.add(rgb, grain, rgb)))
        return path

    def result(self) -> Path:
        """The avatar of the photo at one megapixel."""
        if not (path := self.folder / self.photo(1).stem / "result.npz").exists():
            command = COMMAND, "avatar", self.photo(1), "-o", self.folder
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return path

    def partial(self) -> Path:
        """Cut at the thighs."""
        rgb, (_, top, _, bottom) = self._person()
        return self._written("partial", rgb[: round(top + 0.6 * (bottom - top))])

    def more_photos(self) -> tuple[Path, ...]:
        """The mirror image, and a closer crop."""
        rgb, _ = self._person()
        return self._written("mirrored", rgb[:, ::-1]), self._written("closer", self._strip())

    def group(self, people: int) -> Path:
        """Side by side, every other one mirrored."""
        strip = self._strip()
        scale = _GROUP_HEIGHT / len(strip)
        strip = cv2.resize(strip, None, fx=scale, fy=scale)
        strips = [strip[:, :: (-1) ** number] for number in range(people)]
        return self._written(f"{people} people", np.hstack(strips))

    def clip(self, frames: int) -> Path:
        """The tests' walk, as BVH with Mixamo's names and fingers."""
        if not (path := self.folder / f"{frames} frames.bvh").exists():
            walk = _of_the_tests("made_motions").made_walk((frames - 1) / _FPS, _FPS)
            step = walk.translation[-1, 2] / frames
            bvh = _of_the_tests("bodies.test_bvh")
            path.write_text(bvh.mixamo_text(walk.pose_rotvecs, steps=step))
        return path

    def rigged_clip(self, frames: int, suffix: str) -> Path:
        """That walk on the avatar, as an FBX or a glTF with Unreal's or Godot's skeleton."""
        if not (path := self.folder / f"{frames} frames{suffix}").exists():
            engine = "--for", {".fbx": "unreal", ".glb": "godot"}[suffix]
            command = COMMAND, "animate", self.result(), self.clip(frames), "-o", path, *engine
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return path

    def speech(self, seconds: int) -> Path:
        """Rhubarb's cues, ten a second."""
        shapes = np.random.default_rng(0).choice(list("ABCDEFGHX"), 10 * seconds)
        path = self.folder / f"{seconds} seconds.tsv"
        path.write_text("".join(f"{at / 10:.2f}\t{each}\n" for at, each in enumerate(shapes)))
        return path

    def video(self, height: int, frames: int) -> Path:
        """The person, drifting across a grey 16:9 picture."""
        if not (path := self.folder / f"{height}p {frames} frames.mp4").exists():
            strip, width = self._strip(), height * 16 // 9
            scale = height / len(strip)
            lefts = width / 3 + 0.15 * height * np.sin(np.arange(frames) / _FPS)
            moves = (np.array([[scale, 0, left], [0, scale, 0]]) for left in lefts)
            size, grey = (width, height), (128, 128, 128)
            pictures = [cv2.warpAffine(strip, each, size, borderValue=grey) for each in moves]
            _of_the_tests("made_videos").write_video(path, pictures, fps=_FPS)
        return path

    def dataset(self, count: int) -> Path:
        """Copies of the tests' one sample. A step's cost does not depend on what they show."""
        dataset = self.folder / "dataset"
        for sample in (ROOT / "tests" / "fixtures" / "dataset").glob("*/000000.*"):
            (folder := dataset / sample.parent.name).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                shutil.copy(sample, folder / f"{number:06}{sample.suffix}")
        return dataset

    def _person(self) -> tuple[Array, Array]:
        """The photo at one megapixel, and the person's box in it."""
        with np.load(self.result()) as result:
            return read_photo(self.photo(1)).rgb, result["people_boxes"][0]

    def _strip(self) -> Array:
        rgb, (left, _, right, _) = self._person()
        margin = 0.1 * (right - left)
        return rgb[:, max(round(left - margin), 0) : round(right + margin)]

    def _written(self, name: str, rgb: Array) -> Path:
        path = self.folder / f"{name}.jpg"
        path.write_bytes(encode_jpeg(rgb))
        return path
