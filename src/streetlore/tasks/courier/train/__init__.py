"""Training a courier: its runs, its stages and the data that they use."""
