"""What users may choose, through any interface. It imports nothing, so the CLI starts at once."""

GENDERS = ("neutral", "female", "male")
HEIGHT_METRES = (1.2, 2.3)
FOCAL_MM = (5, 2000)
