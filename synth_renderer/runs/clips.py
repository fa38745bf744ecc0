"""Renders clips into a scored set: videos/NAME/ holds the frames, and truth/NAME.npz the rest."""

import os
from base64 import b64decode
from concurrent.futures import Future
from dataclasses import asdict, replace
from pathlib import Path

from bodycast_core.errors import BodycastError
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import staged

from ..plan import ClipPlan, Plan
from ..settings import overridden
from .processes import Message, run_job
from .run import MOST_WORKERS, RunConfig, reply_of, say, workplace

_FRAMES_A_REPORT = 10
# A clip's person is dressed while standing, needs a floor and room to move, and stays in view.
_SETTINGS = {
    "people": {"overlapping": 0},
    "pose": {"kinds": "a_pose"},
    "clothes": {"bag": 0},
    "camera": {"rigs": "free", "framings": "whole"},
    "stage": {"photos": 0, "floor": 1},
}


def for_clips(plan: Plan) -> Plan:
    return replace(plan, settings=overridden(plan.settings, _SETTINGS))


def render_clips(folder: Path, plan: Plan, clip: ClipPlan, count: int, hosts: RunConfig) -> None:
    """Add so many clips to a folder, each of another person. None replaces what is there."""
    names = [f"{Path(clip.motion).stem}_{plan.seed}_{index}" for index in range(count)]
    paths = [(folder / "videos" / name, folder / "truth" / f"{name}.npz") for name in names]
    if taken := next((path for pair in paths for path in pair if os.path.lexists(path)), None):
        raise BodycastError(f"{taken} exists already. Give another --seed, or another folder.")
    if (folder / "photos").exists():
        raise BodycastError(f"{folder} is a dataset of photos. Give clips a folder of their own.")
    launch, place = workplace(for_clips(plan), hosts, MOST_WORKERS)
    with place as (executor, _):
        for index, (video, truth) in enumerate(paths):
            job = {"clip": asdict(clip), "index": index}
            whole = _answer(executor.submit(run_job, launch, job))
            frames = range(whole["frames"])
            futures = [executor.submit(run_job, launch, job | {"frame": at}) for at in frames]
            video.parent.mkdir(parents=True, exist_ok=True)
            with scratch_folder(video.parent) as scratch:
                (unfinished := scratch / video.name).mkdir()
                for frame in frames:
                    photo = b64decode(_answer(futures.pop(0))["photo"])
                    (unfinished / f"{frame:05}.jpg").write_bytes(photo)
                    if frame % _FRAMES_A_REPORT == 0 or not futures:
                        say(f"{video}: {frame + 1} of {len(frames)} frames", passing=bool(futures))
                with staged(truth) as stand_in:
                    stand_in.write_bytes(b64decode(whole["truth"]))
                unfinished.rename(video)


def _answer(future: Future[Message]) -> Message:
    reply = reply_of(future)
    if why := reply.get("refusal") or reply.get("failure"):
        raise BodycastError(why)
    return reply
