import pytest
from geotag_helpers import OBJECTS_M, locate_in_london, write_exact_sightings
from surveys import write_points


@pytest.fixture
def sightings_path(tmp_path):
    """A table of exact sightings of the traffic lights at `OBJECTS_M`."""
    return write_exact_sightings(tmp_path / "sightings.csv")


@pytest.fixture
def truth_path(tmp_path):
    """A table of `OBJECTS_M`."""
    return write_points(tmp_path / "truth.csv", locate_in_london(OBJECTS_M))
