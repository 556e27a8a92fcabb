"""The `world export` command: releases, and tagged photos for imagery services."""
