"""The backend, seen from Blender: its set-up, its process, its socket and its queue of tasks."""
