import numpy as np
import pytest
from follow_helpers import make_crossroads_world

from streetlore.landmarks.index import LandmarkIndex
from streetlore.landmarks.text_inputs import TextInputEncoder
from streetlore.tasks.follow.config import FollowConfig
from streetlore.tasks.follow.data import Route
from streetlore.tasks.follow.simulation.rules import ACTION_NAMES
from streetlore.tasks.follow.train.dataset import ImitationDataset
from streetlore.tasks.follow.train.route_sampler import RouteSampler
from streetlore.training.tokenizer import build_vocabulary

LEFT_TURN = {"Turn left.": (1, 2, 10)}


@pytest.fixture
def world(tmp_path):
    return make_crossroads_world(tmp_path)


def sample_batches(world, paths_by_text, **settings):
    routes = [
        Route(0, text, tuple(world.node(f"n{index}") for index in path), 0)
        for text, path in paths_by_text.items()
    ]
    config = FollowConfig(augment=False, **settings)
    route_sampler = RouteSampler(routes, LandmarkIndex(world, "none"), config)
    vocabulary = build_vocabulary([*paths_by_text] * 10, config.vocabulary)
    dataset = ImitationDataset(route_sampler, world.graph, TextInputEncoder(vocabulary, []), config)
    return dataset.sample_batches(np.random.default_rng(0), progress=0)


def test_link_teacher_follows_the_route_and_labels_count_down_past_the_goal(world):
    (batch,) = sample_batches(world, LEFT_TURN, rules="velma", episode_count=1)

    steps = {name: values[:5, 0] for name, values in batch.steps.items()}
    pano_ids = [world.panoramas[node].id for node in steps["node"]]
    assert pano_ids == ["n1", "n2", "n10", "n11", "n12"]
    assert steps["moves_to_goal"].tolist() == [2, 1, 0, -1, -2]
    assert steps["is_wrong"].any(axis=-1).tolist() == [True, True, False, False, False]
    assert steps["exits"][1][~steps["is_wrong"][1, :-1]] == pytest.approx([-90], abs=1)


def test_turn_teacher_labels_one_action_at_each_step_and_stops_at_the_goal(world):
    (batch,) = sample_batches(world, LEFT_TURN, agent="orar", episode_count=1)

    _, actions = np.nonzero(~batch.steps["is_wrong"][:, 0])
    assert np.take(ACTION_NAMES, actions).tolist() == ["forward", "left", "forward", "stop"]


def test_each_batch_is_trimmed_to_its_own_longest_episode_and_text(world):
    paths_by_text = LEFT_TURN | {"Go.": (0, 1)}

    batches = sample_batches(world, paths_by_text, agent="orar", episode_count=30)

    assert [batch.steps["node"].shape[1] for batch in batches].count(4) == 7
    lengths = {
        (len(batch.steps["node"]), batch.text_inputs["token_ids"].shape[1]) for batch in batches
    }
    assert lengths == {(2, 3), (4, 4)}  # Actions with the stop, and tokens with the end marker.
