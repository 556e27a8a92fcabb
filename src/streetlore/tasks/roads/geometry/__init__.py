"""Planar geometry of road networks, in metres right and down from an image's top-left corner."""
