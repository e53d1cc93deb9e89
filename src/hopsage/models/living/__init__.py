"""A trained model as its graph changes."""
