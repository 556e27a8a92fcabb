"""Pretrained detectors and encoders, the tiles that they take, and their cached features."""
