collect_ignore = ["inside"]  # test_addon.py runs those, with each Blender's own Python
