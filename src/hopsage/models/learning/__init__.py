"""From a graph and settings to a trained model."""
