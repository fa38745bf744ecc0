"""From a sample's arrays to its picture and labels."""
