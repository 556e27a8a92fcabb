"""Training of a follow run: its automatic settings, its data, and its stages."""
