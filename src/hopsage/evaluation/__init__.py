"""How good a model is on the user's own data: a split, baselines, measures and a report."""
