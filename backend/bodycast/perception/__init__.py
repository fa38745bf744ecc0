"""The perception stage: people, keypoints, masks, dense cues and the camera. See `scene`."""
