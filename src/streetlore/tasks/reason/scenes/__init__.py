"""Scenes as arrays, and their conversion to and from images."""
