"""The networks of the scan. `inference` is the way in; importing it loads torch."""
