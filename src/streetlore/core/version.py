"""The package's version, which the build reads and which runs and scores record."""

__version__ = "0.1.0"
