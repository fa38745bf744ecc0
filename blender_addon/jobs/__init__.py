"""Background work. `runner` runs and reports all of it, from one timer and without threads."""
