"""Bodycast's Blender extension.

Importing this package loads nothing else, so that the renderer can use `scene` by itself.
"""
