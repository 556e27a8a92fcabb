"""Generating descriptions of a world's landmarks."""
