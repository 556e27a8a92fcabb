"""Generating NLVR scenes, statements and splits."""
