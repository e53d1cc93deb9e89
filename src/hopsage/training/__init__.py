"""One training loop, the producer that feeds it, and what each task asks of them."""
