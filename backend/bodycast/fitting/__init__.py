"""KBody's fit (§3.1): a body's pose and shape from keypoints and a silhouette."""
