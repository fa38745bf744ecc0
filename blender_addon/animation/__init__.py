"""Posing and animating a person in the scene."""
