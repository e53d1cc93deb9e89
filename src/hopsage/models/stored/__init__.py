"""What a model holds, and its way into and out of a folder."""
