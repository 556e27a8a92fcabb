import numpy as np
import pytest
from follow_helpers import make_crossroads_world

from streetlore.tasks.follow.data import Route
from streetlore.tasks.follow.models.base import ObservationTracker
from streetlore.tasks.follow.rollout.episode_batch import EpisodeBatch
from streetlore.tasks.follow.simulation.rules import ACTION_NAMES, MovementRules
from streetlore.tasks.follow.simulation.state import PackedGraph


def test_mirrored_episode_swaps_text_actions_and_heading_changes_but_not_the_path(tmp_path):
    world = make_crossroads_world(tmp_path)
    nodes = tuple(world.node(f"n{index}") for index in (1, 2, 10))
    routes = [Route(0, "Turn left.", nodes, 0)] * 2
    is_mirrored = np.array([False, True])
    graph = PackedGraph(world.graph)
    episodes = EpisodeBatch(graph, routes, MovementRules(), ObservationTracker, is_mirrored)

    actions, heading_changes = [], []
    while not episodes.agents.is_done.all():
        actions.append(episodes.compute_gold_actions())
        episodes.step(actions[-1])
        heading_changes.append(episodes.compute_inputs()["heading_change"])

    assert episodes.texts == ["Turn left.", "Turn right."]
    assert np.take(ACTION_NAMES, actions).T.tolist() == [
        ["forward", "left", "forward", "stop"],
        ["forward", "right", "forward", "stop"],
    ]
    assert heading_changes[1] == pytest.approx([-0.5, 0.5])
    assert episodes.agents.get_path(0) == episodes.agents.get_path(1) == list(nodes)
