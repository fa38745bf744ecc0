"""The Dataset sub-panel, which runs the synthetic renderer."""
