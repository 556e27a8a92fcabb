"""StreetLearn's games, each of which defines episode starts, rewards and terminations."""
