"""A person who moves as someone does in a video, and the camera that shows them over it."""
