"""Policies that Streetlore did not train: users' callables, and models behind chat endpoints."""
