"""Procedural cities: a street graph becomes a scene of roads, buildings and street furniture.

A seed determines a city, and stored runs identify it by its fingerprint. Changing any constant
here, or the order of random draws, changes the city that a seed gives.
"""
