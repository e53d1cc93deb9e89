"""Columns to numbers: fitted once, saved with the model, and applied to any later rows."""
