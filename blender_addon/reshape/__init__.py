"""The Measurements sub-panel."""
