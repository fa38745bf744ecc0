"""Command-line flags made from the table of options."""

import argparse
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from bodycast_core.options import Option


def person(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def count(text: str) -> int | None:
    text = text.lower()
    return None if text == "all" else int(text[:-1]) * 1000 if text.endswith("k") else int(text)


_PARSERS = {  # for values that are more than their type, and what the help adds for them
    "person": (person, ". With all, the others go in NAME_person2, ..."),
    "triangles": (count, ", such as 5k or 15k; default: all"),
}
_BARE_VALUES = {"loop": 1}  # of flags that may be given without a value


def add_flags(parser: argparse.ArgumentParser, table: Mapping[str, Option]) -> None:
    """Add a flag for each option. A switch that is on by default gets a `--no-` flag."""
    for name, option in table.items():
        flag, text = name.replace("_", "-"), option.help
        if option.type is bool and option.default:
            text = f"Do not {text[0].lower()}{text[1:]}"
            parser.add_argument(f"--no-{flag}", dest=name, action="store_false", help=text)
        elif option.type is bool:
            parser.add_argument(f"--{flag}", action="store_true", help=text)
        else:
            parse, more = _PARSERS.get(name, (option.type, ""))
            parser.add_argument(
                f"--{flag}",
                type=parse,
                default=option.default,
                nargs="?" if name in _BARE_VALUES else None,
                const=_BARE_VALUES.get(name),
                choices=list(option.choices) or None,
                metavar=None if option.choices else option.metavar or option.unit.upper(),
                help=text + " (default: %(default)s)" * (option.default is not None) + more,
            )


def fields_of(record: type, arguments: argparse.Namespace) -> dict[str, Any]:
    """The parsed arguments that are fields of a dataclass."""
    names = {field.name for field in fields(record)}
    return {name: value for name, value in vars(arguments).items() if name in names}
