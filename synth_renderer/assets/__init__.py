"""What samples are made from: files of the user's, found, split and read."""
