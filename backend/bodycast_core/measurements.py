"""A tailor's measurements of a body."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurements:
    """Metres. Girths are what a tape gives: it bridges hollows."""

    height: float
    chest: float
    waist: float
    hips: float
    inseam: float
