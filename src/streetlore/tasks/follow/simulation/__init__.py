"""Batched movement on a street graph under Touchdown's and VELMA's rules."""
