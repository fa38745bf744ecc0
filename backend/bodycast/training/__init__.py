"""`bodycast train`: from a rendered dataset to a weights file. See docs/research/training.md."""
