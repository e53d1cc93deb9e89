"""Vectors for text and images from models that others have trained. These need the extras `text` and `images`."""
