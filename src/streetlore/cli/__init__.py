"""The command line: argument parsing and printing for `streetlore.api`."""

from streetlore.cli.app import main

__all__ = ["main"]
