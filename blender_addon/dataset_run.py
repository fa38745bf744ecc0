"""The renderer's process behind the Dataset panel. It is this Blender, and needs no backend."""

import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

import bpy

from bodycast_core.errors import BodycastError

_TAIL_BYTES = 2000


class DatasetRun:
    """Its output goes to a file: a pipe would fill up, and Windows cannot poll one."""

    def __init__(self, arguments: list[str]) -> None:
        script = str(resources.files("synth_renderer") / "render.py")
        host = [sys.executable, "-P"]  # when Blender is a Python module
        if bpy.app.binary_path:
            host = [bpy.app.binary_path, "-b", "--factory-startup", "-P"]
        self._stopped = False
        with tempfile.NamedTemporaryFile(dir=bpy.app.tempdir, suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            try:
                self._process = subprocess.Popen(
                    [*host, script, "--", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                raise BodycastError(f"The renderer could not start: {error}") from error

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def failed(self) -> bool:
        return bool(self._process.poll()) and not self._stopped

    @property
    def status(self) -> str:
        """What it said last: its estimate, its progress, or why it failed."""
        if self._stopped:
            return "Stopped. Rendering again carries on from here."
        if not self.alive and not self.failed:
            return "The dataset is complete."
        said = self._log.read_bytes()[-_TAIL_BYTES:].decode(errors="replace").strip()
        return said.rpartition("\n")[2] or ("Starting..." if self.alive else "The renderer died.")

    def stop(self) -> None:
        """Samples are written whole, and the workers end with their parent."""
        if self.alive:
            self._stopped = True
            self._process.kill()
            self._process.wait()
