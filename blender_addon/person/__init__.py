"""A person in the scene: importing one, and their parts, shape and control rig."""
