"""The synthetic renderer: samples scenes as pure data, renders them in Cycles, and labels them.

`sampling.draw_sample` decides what a sample shows, `studio` photographs it, `labels` measures it,
and `runs` turns many samples into a dataset. Only numpy and Blender's own modules are needed.
"""
