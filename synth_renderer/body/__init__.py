"""The bare body that garments are fitted to."""
