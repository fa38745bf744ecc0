"""The renderer's process behind the Dataset panel. It is this Blender, and needs no backend."""

from importlib import resources

from ..jobs.process import LoggedProcess
from ..jobs.runner import background_blender


class DatasetRun(LoggedProcess):
    """It may be killed: samples are written whole, and the workers end with their parent."""

    def __init__(self, arguments: list[str]) -> None:
        script = str(resources.files("synth_renderer") / "render.py")
        command = [*background_blender(), script, "--", *arguments, "--exit-with-stdin"]
        super().__init__("renderer", command, stderr_only=True)  # Blender chatters on stdout

    @property
    def failed(self) -> bool:
        return bool(self.process.poll()) and not self.was_stopped

    @property
    def status(self) -> str:
        """What it said last: its estimate, its progress, or why it failed."""
        if self.was_stopped:
            return "Stopped. Rendering again carries on from here."
        if self.alive:
            return self.last_line() or "Starting..."
        if self.failed:
            return f"{self.last_line() or 'The renderer died.'} Its log is {self.log_path}"
        return "The dataset is complete."
