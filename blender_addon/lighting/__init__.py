"""Match the Photo: its light, its backdrop and a shadow catcher, for a render in place."""
