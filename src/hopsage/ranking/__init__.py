"""From histories to ordered lists: queries, filters, methods and metrics."""
