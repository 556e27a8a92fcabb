"""Deciding whether a sentence is true of an image of three boxes, as in NLVR."""
