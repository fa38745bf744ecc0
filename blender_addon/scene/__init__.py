"""Plain functions that build Blender data from arrays. They need bpy, numpy and the core only.

Every array that goes in is in Bodycast's frames (a Y-up world in metres, OpenCV cameras).
`axes` alone knows Blender's.
"""
