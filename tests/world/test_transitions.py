import dataclasses

import numpy as np
from helpers import SPHERE, make_graph_world

from streetlore.world.transitions import build_forward_table, build_transition_table

# Heading indices, in steps of 22.5 degrees.
NORTH = 0
EAST = 4
SOUTH = 8


def compute_reference_forward_node(world, pano_id, heading_deg):
    """Apply StreetLearn's forward rule at `pano_id`, with pyproj's geodesics."""
    reachable_ids = {pano_id}
    for _ in range(3):
        reachable_ids |= {
            target_id for source_id in reachable_ids for target_id in world.neighbours(source_id)
        }
    source, candidates = world[pano_id], []
    for target_id in reachable_ids:
        target = world[target_id]
        bearing_deg, _, distance_m = SPHERE.inv(source.lon, source.lat, target.lon, target.lat)
        if distance_m > 0 and abs((bearing_deg - heading_deg + 180) % 360 - 180) < 30:
            candidates.append((distance_m, world.node(target_id)))
    return min(candidates)[1] if candidates else world.node(pano_id)


def test_forward_table_matches_reference_rule_on_manhattan(manhattan):
    forward_nodes = build_forward_table(manhattan.graph)

    for node in np.random.default_rng(0).integers(len(manhattan), size=300):
        pano_id = manhattan.panoramas[node].id
        expected_nodes = [
            compute_reference_forward_node(manhattan, pano_id, 22.5 * heading_index)
            for heading_index in range(16)
        ]
        assert forward_nodes[node].tolist() == expected_nodes


def test_forward_selects_the_nearest_node_in_the_cone_over_the_best_aligned(tmp_path):
    world = make_graph_world(tmp_path, [(0, 0), (0, 12), (4, 9)], [(0, 1), (0, 2)])

    forward_nodes = build_forward_table(world.graph)

    assert forward_nodes[0, [NORTH, SOUTH]].tolist() == [2, 0]


def test_forward_is_limited_to_three_links_and_to_similar_altitudes(tmp_path):
    points_m = [(0, 0), (-10, 0), (-10, 10), (0, 10), (10, 1)]
    graph = make_graph_world(tmp_path, points_m, [(0, 1), (1, 2), (2, 3), (3, 4)]).graph
    graph_with_bridge = dataclasses.replace(graph, altitude_m=np.array([0, 0, 0, 2.0, 0]))

    assert build_forward_table(graph)[0, [NORTH, EAST]].tolist() == [3, 0]
    assert build_forward_table(graph_with_bridge)[0, NORTH] == 0


def test_forward_cannot_leave_the_strongly_connected_component(tmp_path):
    world = make_graph_world(tmp_path, [(0, 0), (0, 10), (0, 20)], [(0, 1)], one_way=[(1, 2)])

    table = build_transition_table(world.graph)

    assert table.playable_nodes.tolist() == [0, 1]
    assert table.successors[16 + NORTH].tolist() == [16, 16 + 15, 16 + 13, 16 + 1, 16 + 3]
