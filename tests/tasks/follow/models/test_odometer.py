import numpy as np
import pytest
from follow_helpers import list_junction_angles

from streetlore.tasks.follow.data import read_routes
from streetlore.tasks.follow.models.odometer import Odometer, get_counter
from streetlore.tasks.follow.rollout.episode_batch import EpisodeBatch
from streetlore.tasks.follow.simulation.rules import MovementRules
from streetlore.tasks.follow.simulation.state import PackedGraph

SIDE_CODES = {"none": 0, "right": 1, "left": 2}


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_odometer_reports_turn_count_and_last_side_of_the_path(town, town_routes_path, is_mirrored):
    routes = read_routes(town_routes_path, town)
    rules, mirror_flags = MovementRules("velma", "links"), np.full(len(routes), is_mirrored)
    episodes = EpisodeBatch(PackedGraph(town.graph), routes, rules, Odometer, mirror_flags)

    counters = episodes.compute_inputs()["counters"]
    while not episodes.agents.is_done.all():
        episodes.step(episodes.compute_gold_actions())
        is_done = episodes.agents.is_done[:, None]
        counters = np.where(is_done, counters, episodes.compute_inputs()["counters"])

    for route, final_counters in zip(routes, counters, strict=True):
        pano_ids = [town.panoramas[node].id for node in route.nodes]
        sides = [
            "right" if (angle_deg > 0) != is_mirrored else "left"
            for angle_deg in list_junction_angles(town, pano_ids)
            if abs(angle_deg) > 45
        ]
        inputs = {"counters": final_counters}
        assert get_counter(inputs, "turns") == len(sides)
        assert get_counter(inputs, "last_turn_side") == SIDE_CODES[sides[-1] if sides else "none"]
