"""Creating people from photos and saved results: the main panel and its operators."""
