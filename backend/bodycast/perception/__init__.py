"""What a photo shows of a person: keypoints and a silhouette."""
