"""Stored worlds: the database, the street graph, state transitions on it, and the planner."""
