"""Reach these coordinates, seeing only the street (StreetLearn; Mirowski et al. 2018)."""
