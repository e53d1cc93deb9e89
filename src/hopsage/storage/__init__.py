"""The model folder: saved whole or not at all, and checked when it is loaded."""
