"""`bodycast train-completion`: train the generator that completes partial photos."""
