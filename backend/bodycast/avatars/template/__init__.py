"""What is worked out once for each body model: its regions, UV layout and added pieces."""
