"""The UV islands that all of the hair's alpha cards share, and the solid hair's stretch."""

TONES = {"dark": -0.45, "middle": 0.0, "light": 0.45}  # in the spread of the hair's brightness
WISPS = "wisps"  # a few loose strands, for the hairline and for flyaways
CARD_ISLANDS = (*(f"{zone}_{tone}" for zone in ("upper", "lower") for tone in TONES), WISPS)
CARD_UV = (0.11, 0.26)  # an island's size, as metres of a garment: it is far finer than one
# Strands are fine across and smooth along, so solid hair has so many more texels in u and in v.
STRAND_STRETCH = (1.8, 0.55)
STRANDLESS_KINDS = ("afro", "buzzed", "locs")  # these show a grain, and no sheen along strands
