"""Long runs: the dataset on disk, and the processes that fill it. None imports bpy."""
