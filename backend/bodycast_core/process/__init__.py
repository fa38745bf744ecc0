"""Child processes, system libraries, and writing files safely."""
