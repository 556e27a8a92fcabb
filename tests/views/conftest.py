import shutil

import pytest

import streetlore


@pytest.fixture
def town_pictures(town, tmp_path):
    """The pictures of a private copy of `town`, with an empty cache."""
    shutil.copytree(town.path, tmp_path / "town", ignore=shutil.ignore_patterns("cache"))
    return streetlore.Pictures(streetlore.World(tmp_path / "town"))
