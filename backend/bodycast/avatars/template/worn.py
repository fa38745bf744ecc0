"""What a person wears: the kind of each part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Worn:
    """Each word is one of its `parsing.KINDS`."""

    legwear: str = "trousers"
    outerwear: str = "none"
    shoes: str = "trainer"
    hat: str = "none"
    glasses: str = "none"
    hair: str = "short"
    collar: str = "none"
    top: bool = True  # false for a dress, and for a bare chest
    scarf: bool = False
    needs_neck: bool = False  # the user has chosen a collar, so there is no strapless cut
    hooded_coat: bool = False  # a hood is the outerwear's, and not that of the top under it
    heeled: bool = False  # the photo shows high heels, which boots then have too
    midriff: bool = False  # skin shows between the top and the legwear
    leggings: bool = False  # trousers under the skirt or the dress
