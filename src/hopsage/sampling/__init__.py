"""From a graph to what a layer sees: neighbours, walks, negatives and splits."""
