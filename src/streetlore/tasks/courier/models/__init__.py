"""The networks that play the courier game."""
