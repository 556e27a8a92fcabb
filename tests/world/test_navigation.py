"""Queries for moving through a world, on a junction and a separate street."""

import pytest
from helpers import make_graph_world, offset_lat_lon

import streetlore
from streetlore.world.navigation import find_nearest_panorama, find_path_nodes, sort_neighbours


@pytest.fixture
def junction(tmp_path):
    """Node n0 is linked to n1 (north), n2 (east) and n3 (west); n4 and n5 are apart from them."""
    points_m = [(0, 0), (0, 10), (10, 0), (-10, 0), (50, 50), (50, 60)]
    return make_graph_world(tmp_path, points_m, [(0, 1), (0, 2), (0, 3), (4, 5)])


def test_find_nearest_panorama_returns_the_closest_node(junction):
    assert find_nearest_panorama(junction, *offset_lat_lon(8, 1)).id == "n2"


def test_sort_neighbours_wraps_angles_at_north(junction):
    assert sort_neighbours(junction, "n0", 350) == ["n1", "n3", "n2"]


def test_find_path_nodes_requires_a_connection(junction):
    assert find_path_nodes(junction, "n2", "n1") == [2, 0, 1]
    with pytest.raises(streetlore.InputError, match="from 'n2' to 'n4'"):
        find_path_nodes(junction, "n2", "n4")
