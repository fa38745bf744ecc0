"""The add-on of this checkout, in the `bpy` module, with a loop in place of Blender's timers."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import bpy
from bpy.types import Object

from blender_addon.animation import rig_jobs
from blender_addon.animation.loading import start_loading
from blender_addon.animation.reading import Order
from blender_addon.backend.server import BACKEND_VARIABLE
from blender_addon.backend.session import session
from blender_addon.create.tasks import EVERYONE, tasks_of_panel
from blender_addon.exporting.background import start_export
from blender_addon.jobs import edits, runner
from blender_addon.lighting.matching import matching_in_child
from blender_addon.person.recolouring import recolouring
from blender_addon.pins.record import FitRecord
from blender_addon.pins.refitter import Refitter
from blender_addon.video.operators import following
from blender_addon.wardrobe.changes import removing, switching_cloth
from blender_addon.wardrobe.operators import garment_named
from bodycast_core.options import ExportOptions, Playback

from .cases import Case, Door, Export, Make, Press, Refit, Render, Timing, Track
from .command_line import COMMAND

_Value = TypeVar("_Value")


@contextmanager
def opened() -> Iterator[Door]:
    os.environ[BACKEND_VARIABLE] = str(COMMAND)
    bpy.ops.preferences.addon_enable(module="blender_addon")
    try:
        yield _time
    finally:
        bpy.ops.preferences.addon_disable(module="blender_addon")


def _time(case: Case, folder: Path) -> Timing | None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.ed.undo_push()
    match case:
        case Make():
            return _make(case, folder)
        case Refit():
            return _refit(case)
        case Export():
            return _export(case, folder)
        case Track():
            return _track(case)
        case Press():
            return _press(case)
        case Render():
            return _render(case, folder)
    return None


def _make(case: Make, folder: Path) -> Timing:
    panel = bpy.context.window_manager.bodycast
    panel.kind, panel.completion = case.kind.upper(), case.completion
    panel.person = str(EVERYONE if case.people > 1 else 1)
    panel.more_photos.clear()
    for photo in case.more_photos:
        panel.more_photos.add().name = str(photo)
    photos, start = case.copies(folder), time.perf_counter()
    stalls, imports = [_held(lambda: session.start(*tasks_of_panel(bpy.context, photos)))[0]], []
    while session.job is not None:
        people = len(bpy.data.armatures)
        seconds, pause = _held(session.poll)
        if len(bpy.data.armatures) > people:
            imports.append(seconds + _held(_decode_images)[0])
        else:
            stalls.append(seconds)
            time.sleep(pause or 0)
    if session.notice and session.notice.is_error:
        raise RuntimeError(session.notice.text)
    case.check(len(bpy.data.armatures), len(photos))
    warm = (time.perf_counter() - start) / len(photos)
    return Timing(warm, stall=max(stalls), importing=max(imports))


def _refit(case: Refit) -> Timing:
    bpy.ops.bodycast.create(filepath=str(case.photo), kind="AVATAR")
    record, moves, stalls = FitRecord(bpy.context.active_object), [], []
    refitter = Refitter(record, "nudge")
    for refitter.edits in case.edits(record.correction):
        start, is_done = time.perf_counter(), False
        while not is_done:
            seconds, is_done = _held(partial(refitter.advance, bpy.context))
            stalls.append(seconds)
            time.sleep(0.001)
        moves.append(time.perf_counter() - start)
    return Timing(statistics.median(moves), stall=max(stalls))


def _export(case: Export, folder: Path) -> Timing:
    """What the panel's buttons start. Without a window, an operator cannot be invoked."""
    bpy.ops.bodycast.open_result(filepath=str(case.result))
    _held(bpy.ops.ed.undo_push)
    rig, path = bpy.context.active_object, folder / f"out{case.suffix}"
    if case.motion:
        press = partial(start_loading, rig, Order(str(case.motion), Playback()))
    else:
        press = partial(start_export, rig, path, ExportOptions(**case.options))
    return _pressed(press, ends_in_import=bool(case.motion))


def _track(case: Track) -> Timing:
    bpy.ops.bodycast.open_result(filepath=str(case.result))
    task = following(bpy.context.active_object, case.video, {}, Playback())
    start, stalls = time.perf_counter(), [_held(partial(session.start, task))[0]]
    while session.job is not None:
        seconds, pause = _held(session.poll)
        stalls.append(seconds)
        time.sleep(pause or 0)
    if session.notice and session.notice.is_error:
        raise RuntimeError(session.notice.text)
    warm = (time.perf_counter() - start) / case.frames
    return Timing(warm, stall=max(stalls[:-1]), importing=stalls[-1])


def _press(case: Press) -> Timing:
    def operator(press: Press) -> Callable[[], object]:
        return partial(getattr(bpy.ops.bodycast, press.operator), **press.properties)

    bpy.ops.bodycast.open_result(filepath=str(case.result))
    rig, scene = bpy.context.active_object, bpy.context.scene
    for each in case.before:
        operator(each)()
    if case.operator == "reshape":  # as typed in the panel, which leaves the control rig behind
        rig.bodycast_sizes.waist += 0.05
    _held(_decode_images)
    _held(bpy.ops.ed.undo_push)
    timing = _pressed(_job_of(case, rig) or operator(case), ends_in_import=False)
    if case.operator == "change_kind":  # from the panel, it is a job like making an avatar
        return Timing(timing.warm)
    frames = (partial(scene.frame_set, scene.frame_start + k) for k in range(case.frames))
    return Timing(statistics.mean(_held(each)[0] for each in frames)) if case.frames else timing


def _job_of(case: Press, rig: Object) -> Callable[[], object] | None:
    """What a button starts, if it is a job. Without a window, an operator cannot be invoked."""

    def edit(work: Callable[[], edits.Work[None]]) -> Callable[[], None]:
        return lambda: edits.start("person/benchmark", "benchmark", work(), case.operator)

    def part() -> Object:
        return garment_named(rig, case.properties["part"])

    starts: dict[str, Callable[[], object]] = {
        "recolour_part": edit(lambda: recolouring(part(), case.properties["colour"])),
        "make_cloth": edit(lambda: switching_cloth(part(), True)),
        "remove_part": edit(lambda: removing(part())),
        "match_photo": edit(lambda: matching_in_child(rig)),
        "add_controls": partial(rig_jobs.start_adding, rig),
        "use_controls": partial(rig_jobs.start_using, rig, case.properties.get("enable", True)),
        "reshape": partial(rig_jobs.start_refitting, rig),
        "remove_controls": partial(rig_jobs.start_removing, rig),
    }
    return starts.get(case.operator)


def _pressed(press: Callable[[], object], ends_in_import: bool = True) -> Timing:
    """Time a button and the job that it starts, if any, with the longest of their steps."""

    def step(work: Callable[[], object]) -> tuple[float, float]:
        busy = time.process_time()
        seconds = _held(work)[0] + _held(_decode_images)[0]
        return seconds, time.process_time() - busy

    _decode_images()
    start, importing = time.perf_counter(), None
    steps = [step(press)]
    for target, job in [
        each for each in runner.jobs.items() if each[1].topic.startswith("person")
    ]:
        while job.outcome is None:
            time.sleep(job.status.wait_seconds)
            steps.append(step(job.advance))
        runner.cancel(target)
        if errors := [each.text for each in job.outcome if each.is_error]:
            raise RuntimeError(*errors)
        importing = steps.pop()[0] if ends_in_import and len(steps) > 1 else None
    stall, busy = map(max, zip(*steps, strict=True))
    return Timing(time.perf_counter() - start, stall=stall, stall_cpu=busy, importing=importing)


def _render(case: Render, folder: Path) -> Timing:
    panel = bpy.context.window_manager.bodycast_dataset
    panel.output, panel.count, panel.size = str(folder / "out"), case.count, case.size
    panel.assets = str(case.assets or "")
    stall, _ = _held(bpy.ops.bodycast.render_dataset)
    while not bpy.ops.bodycast.render_dataset.poll():
        time.sleep(0.1)
    return Timing(case.seconds_a_sample(folder / "out"), stall=stall)


def _held(work: Callable[[], _Value]) -> tuple[float, _Value]:
    """How long it holds the interface, with the meshes that a redraw would then deform."""
    start = time.perf_counter()
    value = work()
    bpy.context.evaluated_depsgraph_get()
    return time.perf_counter() - start, value


def _decode_images() -> None:
    """As the first redraw would."""
    for image in bpy.data.images:
        image.size[:]
