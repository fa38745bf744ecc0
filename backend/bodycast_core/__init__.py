"""The part of Bodycast that Blender's own Python runs too: bodies, motion and file formats."""

__version__ = "0.2.0"
