"""The genders that a body comes in. Nothing is imported, so the CLI can list them at once."""

GENDERS = ("neutral", "female", "male")
