"""Episodes of a network: its inputs in training and in prediction, and replays for display."""
