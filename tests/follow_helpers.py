"""Files of routes and paths for the tests of the follow task."""

import json

from helpers import make_graph_world


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def format_pano_ids(nodes):
    """Return the ids that `write_graph` gives to `nodes`."""
    return [f"n{node}" for node in nodes]


def make_route_record(route_id, pano_ids, text="Go.", heading_deg=0):
    return {
        "route_id": route_id,
        "navigation_text": text,
        "route_panoids": pano_ids,
        "start_heading": heading_deg,
    }


def make_crossroads_world(tmp_path):
    """Return a crossroads at n2.

    Its arms are south (n1, n0, n3), east (n4 to n6), north (n7 to n9) and west (n10 to n12).
    """
    points_m = [(0, -20), (0, -10), (0, 0), (0, -30)]
    pairs = [(3, 0), (0, 1), (1, 2)]
    for east, north in ((1, 0), (0, 1), (-1, 0)):
        first_node = len(points_m)
        points_m += [(east * range_m, north * range_m) for range_m in (10, 20, 30)]
        pairs += [(2, first_node), (first_node, first_node + 1), (first_node + 1, first_node + 2)]
    return make_graph_world(tmp_path, points_m, pairs)


def list_junction_angles(world, pano_ids):
    """Return the clockwise turn, in degrees, at each junction strictly inside `pano_ids`."""
    angles_deg = []
    for previous_id, pano_id, next_id in zip(pano_ids, pano_ids[1:], pano_ids[2:], strict=False):
        headings_deg = world.neighbours(pano_id)
        if len(headings_deg) > 2:
            arrival_deg = world.neighbours(previous_id)[pano_id]
            angles_deg.append((headings_deg[next_id] - arrival_deg + 180) % 360 - 180)
    return angles_deg
