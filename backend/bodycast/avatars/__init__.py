"""The avatar stage: the body, its parts and their atlas. See docs/research/garments.md."""
