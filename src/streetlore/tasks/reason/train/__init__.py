"""Training the reasoner and the baselines."""
