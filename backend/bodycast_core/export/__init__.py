"""What the backend's and the panel's exports share: presets, skeletons, clips, VRM and BVH."""
