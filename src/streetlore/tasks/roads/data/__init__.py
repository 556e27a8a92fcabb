"""Labelled data: road files, images paired with them, and the crops that training samples."""
