"""What a video of someone turning round gains over its front frame alone, on rendered turns.

Run it as `python -m benchmarks.turn_round ASSETS FOLDER`. It renders the turns that are missing.
"""

import argparse
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import bpy  # noqa: F401  (it brings mathutils, which the renderer needs)
import numpy as np

import bodycast
from bodycast.job import load_job
from bodycast.photo import encode_png
from bodycast.photo.video import Video, open_video
from bodycast.runtime.progress import SILENT
from bodycast.same_person.video_frames import choose_frames, combine_frames
from bodycast.tracking import track_video
from synth_renderer.clips import Clip
from synth_renderer.plan import ClipPlan, Plan
from synth_renderer.rendering.labels import truth
from synth_renderer.runs.clips import for_clips, render_clips
from synth_renderer.runs.run import RunConfig
from synth_renderer.sampling import Sampler
from synth_renderer.settings import Settings, overridden

from .same_person import figures

TURN = ClipPlan("turn", fps=3)
SEEDS = {"everyday": 11, "tight": 12}  # by the style of the clothes
SETTINGS = {
    "people": {"bystanders": 0},
    "stage": {"occluder": 0},
    "camera": {
        "focal_mm": [26, 70],
        "frontal": 0,
        "unusual": 0,
        "yaw_degrees": [-12, 12],
        "pitch_degrees": [-5, 15],
        "roll_degrees": [-3, 3],
        "fill": [0.8, 0.95],
    },
}


def turns(
    assets: Path, folder: Path, count: int, offset: int
) -> Iterator[tuple[Video, Clip, Sampler]]:
    """So many people in each style of clothes. The offset is added to the seeds."""
    for style, seed in SEEDS.items():
        settings = overridden(Settings(), SETTINGS | {"clothes": {"styles": style}})
        plan = Plan(seed + offset, (384, 512), settings, (assets,))
        videos = [folder / "videos" / f"turn_{plan.seed}_{index}" for index in range(count)]
        if not videos[0].exists():
            render_clips(folder, plan, TURN, count, RunConfig())
        sampler = Sampler(for_clips(plan))
        for index, video in enumerate(videos):
            yield open_video(video, folder_fps=TURN.fps), Clip(sampler, TURN, index), sampler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=4, help="in each style of clothes")
    parser.add_argument("--seed", type=int, default=0, help="for other people")
    arguments = parser.parse_args()
    job, table = load_job(bodycast.Options()), defaultdict(list)
    for video, clip, sampler in turns(*vars(arguments).values()):
        track = track_video(video, job)
        front = choose_frames(video, track)["front"][0]
        true = truth(clip.frame(front), sampler.base_body)
        alone = figures(bodycast.avatar(io.BytesIO(encode_png(video.photo(front).rgb))), true)
        together = figures(combine_frames(video, track, "avatar", job, SILENT)[0], true)
        for name in alone:
            table[name].append((alone[name], together[name]))
        print(video.path.name, *(f"{alone[k]:5.1f} {together[k]:5.1f}" for k in alone), sep=" | ")
    for name, pairs in table.items():
        front_mean, turn_mean = np.mean(pairs, 0)
        change = turn_mean / front_mean - 1
        print(f"{name}: front {front_mean:.1f}, turn {turn_mean:.1f}, {change:+.0%}")


if __name__ == "__main__":
    main()
