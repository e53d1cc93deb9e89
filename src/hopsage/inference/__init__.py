"""Vectors from a trained network."""
