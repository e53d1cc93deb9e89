"""The page at /, for looking at a model by eye."""
