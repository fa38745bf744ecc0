"""Blender's side of a running worker or `bodycast doctor`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bodycast_core.formats.findings import Finding, findings_in

from ..install import worker
from ..install.folder import Installation
from ..install.machine import Requirements
from ..jobs.process import LoggedProcess


class Installer(LoggedProcess):
    must_be_killed = False  # a set-up ends the program that it is running; a removal finishes

    def __init__(
        self,
        action: str,
        installation: Installation,
        needs: Requirements | None,
        others: Sequence[Path] = (),
    ) -> None:
        super().__init__(action, worker.command_line(action, installation, needs, others))
        self.action = action

    def progress(self) -> tuple[float, str]:
        return worker.progress_in(self.output())

    def outcome(self) -> list[Finding]:
        """What to tell the user, once it has ended."""
        if self.process.returncode == 0:
            done = "removed" if self.action == worker.REMOVE else "ready"
            return [Finding(f"The backend is {done}.")]
        unexplained = f"The {self.action} stopped unexpectedly. Its log is {self.log_path}"
        return [Finding(worker.failure_in(self.output()) or unexplained, ok=False)]


class DoctorRun(LoggedProcess):
    def __init__(self, command: Path, variables: Mapping[str, str]) -> None:
        super().__init__("check", [command, "doctor"], variables)

    def progress(self) -> tuple[float, str]:
        return 1 - 0.7 ** len(findings_in(self.output())), "Checking"

    def outcome(self) -> list[Finding]:
        findings = findings_in(self.output())
        if self.process.returncode and all(finding.ok for finding in findings):
            said = f"exit status {self.process.returncode}: {self.last_line()}"
            findings.append(Finding(f"The backend is broken ({said}). Repair it.", ok=False))
        return findings
