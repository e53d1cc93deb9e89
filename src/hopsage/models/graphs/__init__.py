"""From the user's tables to nodes, edges and feature schemas, and changes to those."""
