"""What a person wears: the kind of each part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Worn:
    """Each is one of its `parsing.KINDS`. A top is worn with any legwear but a dress."""

    legwear: str = "trousers"
    outerwear: str = "none"
    shoes: str = "trainer"
    hat: str = "none"
    glasses: str = "none"
    hair: str = "short"
