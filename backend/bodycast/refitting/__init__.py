"""Fitting again, from the last fit, after the user has corrected its keypoints or its mask."""
