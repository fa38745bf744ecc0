"""An option's row in the table, and the dataclass fields that carry the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar, get_args

from ..errors import BodycastError

Kind = Literal["fit", "scan", "avatar"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_Default = TypeVar("_Default")


@dataclass(frozen=True)
class Option:
    """A row of the table. A default of None means that the option may be left unset."""

    default: Any
    type: type  # bool, int, float, str or Path
    label: str
    help: str
    limits: tuple[float, float] | None = None
    unit: str = ""
    choices: Mapping[Any, str] = field(default_factory=dict)  # each with its own help
    kinds: tuple[Kind, ...] = KINDS  # the results that it bears on
    metavar: str | None = None  # the value's name on the command line; by default the unit

    def check(self, value: Any) -> None:
        """Refuse a value that is not among the choices, or beyond the limits."""
        noun = self.label.lower()
        if value is None and self.default is None:
            return
        if self.choices and value not in list(self.choices):
            allowed = f"{' or '.join(map(str, self.choices))} {self.unit}".strip()
            raise BodycastError(f"The {noun} must be {allowed}, not {value!r}.")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            allowed = "from {} to {} {}".format(*self.limits, self.unit)
            raise BodycastError(f"The {noun} must be {allowed}, not {value:g}.")


def option_field(default: _Default, *row: Any, **details: Any) -> _Default:
    """Make a dataclass field from the fields of an `Option`."""
    return field(default=default, metadata={"option": Option(default, *row, **details)})


def table_of(record: type) -> dict[str, Option]:
    """The rows of a dataclass of options, by name."""
    return {each.name: each.metadata["option"] for each in fields(record) if each.metadata}


def check_options(record: object) -> None:
    """Check each value in a dataclass of options against its row."""
    for name, option in table_of(type(record)).items():
        option.check(getattr(record, name))
