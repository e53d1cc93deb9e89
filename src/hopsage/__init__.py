"""GraphSAGE and PinSage from plain tables."""
