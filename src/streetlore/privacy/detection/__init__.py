"""Detecting the boxes to blur: people and vehicles first, then their heads and plates."""
