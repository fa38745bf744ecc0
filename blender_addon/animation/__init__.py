"""Posing and animating a person in the scene. Only `operators` and `panels` register anything."""
