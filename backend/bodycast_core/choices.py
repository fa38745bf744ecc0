"""What users may choose, through any interface. It imports nothing, so the CLI starts at once."""

GENDERS = ("neutral", "female", "male")
HEIGHT_METRES = (1.2, 2.3)
FOCAL_MM = (5, 2000)
ATLAS_SIZES = (1024, 2048, 4096)
# The measurements that can be typed. Whether they go together is for `reshaping` to say.
SIZE_METRES = {
    "height": HEIGHT_METRES,
    "chest": (0.5, 2.0),
    "waist": (0.4, 2.0),
    "hips": (0.55, 2.0),
    "inseam": (0.45, 1.2),
}
MOST_PHOTOS = 8  # of one person
