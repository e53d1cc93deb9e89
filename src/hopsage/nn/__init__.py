"""The network: aggregators, convolution, encoder and losses, on fused operations."""
