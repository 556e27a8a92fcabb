"""Tracing the roads of an image with a trained run."""
