"""Model-made labels for real photos, to train on: `bodycast label`."""
