"""Importers that add photos, videos, graphs, releases and online catalogues to a world."""
