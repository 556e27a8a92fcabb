"""One function for each command, with the same options, returning what `--json` prints.

A function validates its arguments, calls the layer below and returns a `TypedDict`. The command
line takes its help from these docstrings. Heavy imports are inside the functions.
"""
