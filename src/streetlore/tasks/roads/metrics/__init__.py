"""Similarity of two road networks. Lines are in metres, and connect only at shared vertices."""
