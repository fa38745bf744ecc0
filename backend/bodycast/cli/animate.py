"""`bodycast animate`: an export with a motion or a pose."""

from . import export as export_command


def main(argv: list[str]) -> int:
    return export_command.main(argv, "animate")
