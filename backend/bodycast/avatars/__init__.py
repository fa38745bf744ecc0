"""The avatar stage: the fitted body registered to the scan, with one atlas. See docs/avatar.md."""
