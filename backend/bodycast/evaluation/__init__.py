"""`bodycast evaluate`: results against a dataset's truth. docs/scan.md defines the figures."""
