"""The lines that `bodycast doctor` prints, and that the add-on reads back."""

import re
from dataclasses import dataclass

_OK, _PROBLEM, _MORE = "ok       ", "PROBLEM  ", "         "


@dataclass(frozen=True)
class Finding:
    text: str  # a problem's says how to mend it
    ok: bool = True

    def __str__(self) -> str:
        return (_OK if self.ok else _PROBLEM) + self.text.replace("\n", f"\n{_MORE}")


def findings_in(output: str) -> list[Finding]:
    """Parse the doctor's output, passing over whatever libraries printed in between."""
    pattern = rf"^({_OK}|{_PROBLEM})(.*(?:\n{_MORE}.*)*)"
    return [
        Finding(text.replace(f"\n{_MORE}", "\n"), mark == _OK)
        for mark, text in re.findall(pattern, "\n".join(output.splitlines()), re.MULTILINE)
    ]
