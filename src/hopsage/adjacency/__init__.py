"""The graph in rows: edge rows are the truth, and neighbour lists are derived from them."""
