"""Tables as spreadsheets save them: with any separator, and perhaps a title above the header."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import BodycastError

_HEADER_WITHIN = 10_000  # characters


@dataclass(frozen=True)
class Table:
    name: str  # of its file
    text: str
    separator: str
    header_line: int  # counted from 1
    titles: tuple[str, ...]

    def column(self, title: str) -> int | None:
        """Find a column by its title, whatever its letter case, spaces and underscores."""
        key = _folded(title)
        return self.titles.index(key) if key in self.titles else None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Give each row's line number and cells. Empty rows are left out, short ones filled."""
        lines = itertools.islice(io.StringIO(self.text), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        number = self.header_line + 1
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield number, cells + [""] * (len(self.titles) - len(cells))
                number = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise BodycastError(f"Line {number} of {self.name} is damaged: {error}.") from error


def find_table(text: str, name: str, *titles: str) -> Table | None:
    """Find the table whose header has these titles, and more than one column."""
    for number, line in enumerate(text[:_HEADER_WITHIN].split("\n"), 1):
        separator = max(",;\t", key=line.count)
        (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
        found = tuple(map(_folded, cells))
        if len(found) > 1 and {*map(_folded, titles)} <= {*found}:
            return Table(name, text, separator, number, found)
    return None


def _folded(title: str) -> str:
    return re.sub(r"[\s_]", "", title).lower()
