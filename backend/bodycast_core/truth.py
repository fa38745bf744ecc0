"""How a dataset's truth files encode their maps. docs/rendering.md lists the keys."""

PERSON, BAG, OCCLUDER, FIRST_BYSTANDER = 1, 2, 3, 4  # of `instance`; `mask` has the first two
DEPTH_STEP_METRES = 1e-4
