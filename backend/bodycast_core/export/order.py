"""The order for an export that a child Blender does, as files in the job's folder."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ..motion import Motion
from ..options import ExportOptions
from .presets import Preset, preset_for

_FILE, _CLIP = "order.json", "clip{}.npz"


@dataclass(frozen=True, eq=False)
class ExportOrder:
    stand_in: Path  # which the parent has staged
    options: ExportOptions
    clips: Mapping[str, Motion]  # placed on the person already; without any, the scene plays

    @property
    def preset(self) -> Preset:
        return preset_for(self.options, self.stand_in.suffix.lower())

    def save(self, job: Path) -> None:
        for number, motion in enumerate(self.clips.values()):
            motion.save(job / _CLIP.format(number))
        order = {
            "path": str(self.stand_in),
            "options": asdict(self.options),
            "clips": [*self.clips],
        }
        (job / _FILE).write_text(json.dumps(order))

    @staticmethod
    def load(job: Path) -> "ExportOrder":
        order = json.loads((job / _FILE).read_bytes())
        clips = {name: Motion.load(job / _CLIP.format(n)) for n, name in enumerate(order["clips"])}
        return ExportOrder(Path(order["path"]), ExportOptions(**order["options"]), clips)
