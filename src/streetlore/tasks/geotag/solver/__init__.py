"""Triangulation of sightings into objects, by the joint solver or by the paper's MRF."""
