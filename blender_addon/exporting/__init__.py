"""A person in the scene as a file. The panel and `bodycast export` share `job` and `writers`."""
