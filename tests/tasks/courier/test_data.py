import pytest
from helpers import make_straight_world

import streetlore
from streetlore.tasks.courier.data import read_routes
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph


def test_routes_are_ordered_by_waypoint_and_take_length_from_goal_row(tmp_path, route_files):
    routes = read_routes(route_files[2], NavigationGraph(make_straight_world(tmp_path)))

    nodes = [[waypoint.node for waypoint in route.waypoints] for route in routes]
    assert nodes == [[0, 10, 20, 30], [30, 35]]
    assert [route.length_m for route in routes] == [300, 50]


def test_missing_panorama_is_reported_with_line_number(tmp_path, route_files):
    graph = NavigationGraph(make_straight_world(tmp_path, 25))

    with pytest.raises(streetlore.InputError, match=r"line 4: .* no panorama 'n30'"):
        read_routes(route_files[1], graph)


def test_repeated_waypoint_number_is_reported_with_line_number(tmp_path, route_files):
    graph = NavigationGraph(make_straight_world(tmp_path))
    with route_files[1].open("a") as file:
        file.write("7\t2\t40.0\t-74.0\t3.0\t100\tn21\tContinue\n")

    with pytest.raises(streetlore.InputError, match="line 5: waypoint number 2 is used twice"):
        read_routes(route_files[1], graph)
