"""The head's geometry: its shape, eyes, mouth, hair, hats and glasses."""
