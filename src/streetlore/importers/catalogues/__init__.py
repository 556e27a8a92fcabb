"""Clients for the online catalogues that `world pull` downloads images from."""
