"""The Outfit panel: taking garments off, changing them, and dressing a person in other meshes."""
