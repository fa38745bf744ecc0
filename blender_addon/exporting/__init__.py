"""A person in the scene as a file. The panel and `bodycast export` share all but `operators`."""
