"""Pointing at the spot that a sentence describes: Touchdown's spatial description resolution."""
