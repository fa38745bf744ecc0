"""The head's geometry: the face's landmarks, hats and buns."""
