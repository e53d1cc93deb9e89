"""One module for each kind of input. All give Arrow tables."""
