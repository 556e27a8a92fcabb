"""Training a network to resolve descriptions."""
