"""The synthetic renderer: samples scenes as pure data, renders them in Cycles, and labels them.

`sampling.Sampler` decides what a sample shows, `rendering` renders and labels it,
and `runs` turns many samples into a dataset. Only numpy and Blender's own modules are needed.
"""
