import pytest
import torch
from helpers import make_straight_world

from streetlore.tasks.courier.config import CourierConfig
from streetlore.tasks.courier.models.navigator import Navigator
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph

BATCH_SHAPE = (3, 2)  # Steps and environments.
LABEL_NAMES = ("yaw_label", "latlng_label", "goal_label")


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return NavigationGraph(make_straight_world(tmp_path_factory.mktemp("street")))


def build_network(graph, **options):
    """Return a network without an action head, whose logits depend on its inputs."""
    torch.manual_seed(0)
    network = Navigator(CourierConfig.from_options(method="ppo", **options), landmark_counts=[20])
    network.get_pathway(0).goal_embedding.fit_to_graph(graph)
    torch.nn.init.normal_(network.output_head.weight)
    return network


def run_network(network, goal=0.3, label=0):
    inputs = {
        "goal": torch.full((*BATCH_SHAPE, 2), goal),
        "last_action": torch.zeros(BATCH_SHAPE, dtype=torch.long),
        "last_reward": torch.zeros(*BATCH_SHAPE, 1),
        **dict.fromkeys(LABEL_NAMES, torch.full(BATCH_SHAPE, label)),
    }
    features = torch.ones(*BATCH_SHAPE, network.config.feature_size)
    episode_starts = torch.zeros(BATCH_SHAPE, dtype=torch.bool)
    recurrent_state = torch.zeros(BATCH_SHAPE[1], network.recurrent_state_size)
    return network(0, features, inputs, episode_starts, recurrent_state)


@pytest.mark.parametrize("goal_code", ["landmarks", "bins", "coordinates"])
@pytest.mark.parametrize("agent", ["goalnav", "citynav", "multicitynav"])
def test_logits_depend_on_goal_but_not_on_labels(graph, agent, goal_code):
    network = build_network(graph, agent=agent, goal_code=goal_code)

    logits = run_network(network).logits

    assert not torch.allclose(logits, run_network(network, goal=0.8).logits)
    assert torch.equal(logits, run_network(network, label=1).logits)


def test_goal_reaches_citynav_policy_only_through_bottleneck(graph):
    network = build_network(graph)
    torch.nn.init.zeros_(network.get_pathway(0).bottleneck.weight)

    assert torch.equal(run_network(network).logits, run_network(network, goal=1.0).logits)


def test_only_heading_loss_has_gradient_into_pathway_lstm(graph):
    network = build_network(graph)
    lstm_weights = network.get_pathway(0).lstm.lstm.weight_ih_l0

    has_gradient = {
        name: torch.autograd.grad(loss, lstm_weights, allow_unused=True)[0] is not None
        for name, loss in run_network(network).compute_auxiliary_losses().items()
    }

    assert has_gradient == {"heading": True, "agent_cell": False, "goal_cell": False}


def test_dropout_is_active_only_in_training_mode(graph):
    network = build_network(graph, dropout=0.5)
    assert not torch.equal(run_network(network).logits, run_network(network).logits)

    network.eval()
    assert torch.equal(run_network(network).logits, run_network(network).logits)
