import numpy as np
import pytest
import shapely

from streetlore.geo.noding import node_lines


def test_node_lines_splits_at_a_crossing():
    lines_m = shapely.linestrings([[(-5, 0), (5, 0)], [(0, -3), (0, 4)]])

    assert sorted(shapely.length(node_lines(lines_m))) == pytest.approx([3, 4, 5, 5])


def test_node_lines_dissolves_an_overlap_within_the_grid_size():
    lines_m = shapely.linestrings([[(0, 0), (6, 0)], [(4, 0.01), (10, 0.01)]])

    assert shapely.length(node_lines(lines_m)).sum() == pytest.approx(10)


@pytest.mark.parametrize(("join_distance_m", "expected_degree"), [(0.0, 1), (0.5, 1), (1.0, 3)])
def test_node_lines_connects_endpoints_only_within_the_join_distance(
    join_distance_m, expected_degree
):
    lines_m = shapely.linestrings([[(-5, 0), (5, 0)], [(0, 0.6), (0, 4)]])

    endpoints_m = shapely.get_coordinates(shapely.boundary(node_lines(lines_m, join_distance_m)))

    assert np.unique(endpoints_m, axis=0, return_counts=True)[1].max() == expected_degree


def test_node_lines_returns_no_lines_for_empty_input():
    assert len(node_lines(np.empty(0, object))) == 0
