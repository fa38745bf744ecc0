"""`bodycast animate`: an export with a motion or a pose."""

from . import export


def main(argv: list[str]) -> int:
    return export.main(argv, "animate")
