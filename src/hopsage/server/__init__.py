"""`hopsage serve`: a model behind HTTP, changing as it answers."""
