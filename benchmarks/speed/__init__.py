"""Every feature, timed through each interface that has it. See docs/research/speed.md."""
