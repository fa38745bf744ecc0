"""`bodycast evaluate`: results against a dataset's truth. See docs/research/evaluating.md."""
