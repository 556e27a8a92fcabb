"""Downloading, reading and validating NLVR examples, predictions and votes."""
