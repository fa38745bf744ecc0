"""`bodycast serve`: the pipeline behind the add-on's socket. See docs/reference/protocol.md."""
