"""Every feature, timed through each interface that has it. docs/speed.md holds its table."""
