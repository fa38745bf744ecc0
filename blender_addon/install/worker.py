"""The process that sets up, repairs or removes the backend, and prints how far it is.

It may be ended at any moment. Finished downloads stay, and the environment is made anew from
them each time, so there is no half-done state to reason about.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import bodycast_core
from bodycast_core.errors import BodycastError
from bodycast_core.formats.findings import findings_in
from bodycast_core.process.parent_watch import exit_when_stdin_closes
from bodycast_core.process.system_libraries import check_windows_libraries

from . import steps
from .folder import Installation
from .machine import Requirements, matched_to_card
from .steps import InstallStep

SET_UP, REPAIR, REMOVE = "set-up", "repair", "removal"

_REPORT_SECONDS = 1
_CAUSE_CHARACTERS = 300
_REMEDIES = {  # by what pip or uv print
    r"No space left|not enough space|os error (28|112)\b": "The disk is full.",
    r"minor version link|failed to symlink|os error 448\b": steps.NO_LINKS,
    r"invalid peer certificate|CERTIFICATE_VERIFY_FAILED": (
        "The server's certificate is not trusted. Behind a company's proxy, add its certificate "
        "to the system's, or start Blender with SSL_CERT_FILE set."
    ),
}


def command_line(
    action: str,
    installation: Installation,
    needs: Requirements | None,
    others: Sequence[Path] = (),
) -> list[str]:
    """The worker's command. It also removes the backend's predecessor, and those in `others`.

    The add-on's modules go last on the path, where they cannot hide the standard library's.
    """
    code = (
        "import sys; sys.path += sys.argv[1:3]; "
        "from install.worker import main; sys.exit(main(*sys.argv[3:]))"
    )
    roots = Path(__file__).parents[1], Path(bodycast_core.__file__).parents[1]
    replaced = filter(None, [installation.former, *others])
    wanted = json.dumps(needs and asdict(needs))
    arguments = *roots, action, installation.folder, installation.payload, wanted, *replaced
    return [sys.executable, "-I", "-S", "-B", "-X", "utf8", "-c", code, *map(str, arguments)]


def progress_in(output: str) -> tuple[float, str]:
    reports = re.findall(r"^progress ([\d.]+) (.*?)\r?\n", output, re.MULTILINE)
    return (float(reports[-1][0]), reports[-1][1]) if reports else (0, "Starting")


def failure_in(output: str) -> str | None:
    found = re.search(r"^failure (.*)", output, re.MULTILINE | re.DOTALL)
    return found[1].strip() if found else None


def main(action: str, folder: str, payload: str, needs: str, *replaced: str) -> int:
    installation = Installation(Path(folder), Path(payload))
    formers = [Installation(Path(each)) for each in replaced]
    try:
        if action == REMOVE:
            _report(0.5, "Removing")
            for each in (installation, *formers):
                each.remove()
        else:
            check_windows_libraries()
            wanted = matched_to_card(Requirements(**json.loads(needs)))
            with installation.locked():
                _SetUp(installation, wanted).run(action == REPAIR, formers)
    except OSError as error:
        print(f"failure Cannot write in '{folder}': {error.strerror or error}.")
        return 1
    except BodycastError as error:
        print(f"failure {error}")
        return 1
    return 0


class _SetUp:
    def __init__(self, installation: Installation, needs: Requirements) -> None:
        self._installation, self._needs = installation, needs
        self._variables = steps.variables(installation, needs, dict(os.environ))
        self._child: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._done_mb = self._total_mb = 0.0
        exit_when_stdin_closes(self._end_child)

    def run(self, afresh: bool, formers: list[Installation]) -> None:
        installation = self._installation
        steps.check_place(installation)
        for former in formers:  # outdated, so of no use but for their downloads
            with former.locked():
                installation.take_downloads(former)
            former.remove()
        steps.check_room(installation, self._needs)
        scratch, tool = installation.folder / "scratch", installation.uv.parents[1]
        fetch = steps.fetch_uv(scratch)
        rest = steps.fill_environment(installation, self._needs, scratch)
        self._total_mb = sum(step.megabytes for step in (fetch, *rest))
        installation.delete(scratch, installation.log)
        # This comes before any loss, so that a repair with no network leaves all as it was.
        self._run_step(fetch)
        _report(self._done_mb / self._total_mb, "Clearing the folder")
        if afresh:
            installation.clear(scratch, installation.log)
        installation.delete(installation.environment, tool)
        scratch.rename(tool)
        for step in rest:
            self._run_step(step)
        if unused := installation.unused_downloads():  # a CUDA build is gigabytes
            self._run_step(steps.forget_downloads(installation, unused))
        installation.delete(scratch)
        installation.seal()

    def _run_step(self, step: InstallStep) -> None:
        with self._installation.log.open("a+b") as log:
            start = log.tell()
            with self._starting:
                self._child = child = subprocess.Popen(
                    step.command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    cwd=self._installation.payload,
                    env=self._variables,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            while child.poll() is None:
                began = time.monotonic()
                added = max(0, self._installation.megabytes() - self._done_mb)
                _report((self._done_mb + min(added, step.megabytes)) / self._total_mb, step.label)
                measuring = time.monotonic() - began  # which must not slow a slow disk down
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(max(_REPORT_SECONDS, 20 * measuring))
            if child.returncode:
                log.seek(start)
                cause = _cause(step, log.read().decode(errors="replace"), child.returncode)
                raise BodycastError(f"{cause} The log is {self._installation.log}")
        self._done_mb += step.megabytes

    def _end_child(self) -> None:
        """End the running program. Blender cancels by closing our input, and so does its crash."""
        self._starting.acquire()  # for good, so that no other starts
        if self._child is not None:
            self._child.kill()
            self._child.wait()


def _cause(step: InstallStep, output: str, status: int) -> str:
    if problems := [finding.text for finding in findings_in(output) if not finding.ok]:
        return problems[0]
    said = " ".join(output.split()) or f"exit status {status}"
    advice = next(
        (f" {remedy}" for sign, remedy in _REMEDIES.items() if re.search(sign, said)),
        " Check the internet connection." if step.downloads else "",
    )
    if len(said) > _CAUSE_CHARACTERS:
        said = "..." + said[-_CAUSE_CHARACTERS:].partition(" ")[2]
    return f"{step.label} failed.{advice} ({said})"


def _report(fraction: float, label: str) -> None:
    print(f"progress {fraction:.3f} {label}", flush=True)
