"""The public classes: wiring, and the place where ids become rows."""
