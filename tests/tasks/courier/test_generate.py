import pytest
from helpers import make_graph_world

from streetlore.tasks.courier.generate import generate_routes
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph


@pytest.mark.parametrize(
    ("start", "goal", "expected"),
    [
        (0, 4, ["Head north and go 20 m", "Turn right and go 20 m", ""]),
        (4, 0, ["Head west and go 20 m", "Turn left and go 20 m", ""]),
        (0, 5, ["Head north and go 30 m", ""]),
    ],
)
def test_instructions_name_initial_bearing_and_each_turn(tmp_path, start, goal, expected):
    points_m = [(0, -20), (0, -10), (0, 0), (10, 0), (20, 0), (0, 10)]  # A junction at node 2.
    world = make_graph_world(tmp_path, points_m, [(0, 1), (1, 2), (2, 3), (3, 4), (2, 5)])

    routes = generate_routes(NavigationGraph(world))

    routes_by_ends = {
        (route.waypoints[0].node, route.waypoints[-1].node): route for route in routes
    }
    assert [waypoint.instruction for waypoint in routes_by_ends[start, goal].waypoints] == expected
