import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from streetlore.training.algorithm_config import ImitationConfig, ImpalaConfig, PPOConfig
from streetlore.training.algorithms import RolloutSource, compute_value_targets
from streetlore.training.rollout import Actor, PolicyOutput
from streetlore.training.stage import Shard

CPU = torch.device("cpu")


def collect_rollout(spec, step_count):
    return Actor(spec, torch.Generator().manual_seed(0)).collect_rollout(step_count)


def iterate_losses(spec, config, unroll_steps, update_count):
    shard = Shard.from_rng(spec.run_policy, CPU, np.random.default_rng(0))
    source = RolloutSource(shard, [spec], config, unroll_steps)
    for shard.update_count in range(update_count):
        shard.device_progress.fill_(shard.update_count / update_count)
        yield source.compute_loss()


@pytest.mark.parametrize("is_truncated", [False, True])
def test_value_targets_bootstrap_only_on_truncation_and_stop_at_episode_end(
    make_recall_spec, is_truncated
):
    rollout = collect_rollout(make_recall_spec(is_truncated=is_truncated), 8)
    final_value = 10.0
    values = torch.where(rollout.inputs["token"] == 3, final_value, -77.0)

    targets, _ = compute_value_targets(
        ImpalaConfig(discount=0.5), rollout, values, torch.ones(8, 16)
    )

    assert rollout.transitions["valid_mask"][:, 0].tolist() == [True, True, True, False] * 2
    last_target = rollout.transitions["reward"][2] + 0.5 * final_value * is_truncated
    expected = torch.stack([last_target / 4, last_target / 2, last_target])
    torch.testing.assert_close(targets[:3], expected)


def test_ppo_counts_each_rollout_frame_once(make_recall_spec):
    spec = make_recall_spec()
    config = PPOConfig(epoch_count=2, minibatch_count=2)

    outputs = iterate_losses(spec, config, 7, 5)

    assert [output.frame_count for output in outputs] == [7 * 16, 0, 0, 0, 7 * 16]


def test_expert_probability_falls_linearly_with_progress(make_recall_spec):
    def run_policy(inputs, episode_starts, recurrent_state):  # It always takes action 0.
        logits = torch.tensor([0.0, -100.0]).expand(*episode_starts.shape, -1)
        return PolicyOutput(logits, torch.zeros_like(inputs["token"]), recurrent_state)

    spec = replace(make_recall_spec(), run_policy=run_policy)
    config = ImitationConfig(initial_expert_probability=1, final_expert_probability=0)

    rewards = [output.metrics["episode_reward"] for output in iterate_losses(spec, config, 100, 2)]

    assert rewards == pytest.approx([1, 0.75], abs=0.06)


def compute_first_loss(spec, config, actor_logits, learner_logits):
    """Return the first loss of a one-step rollout, for a policy that changes after acting.

    Both policies estimate a value of 1. The first step has no reward, so its TD error is
    `config.discount - 1`.
    """

    def run_policy(_inputs, episode_starts, recurrent_state):
        logits = learner_logits if torch.is_grad_enabled() else actor_logits
        shape = episode_starts.shape
        return PolicyOutput(logits.expand(*shape, -1), torch.ones(shape), recurrent_state)

    spec = replace(spec, run_policy=run_policy)
    return next(iterate_losses(spec, config, 1, 1))


def test_impala_weights_advantage_by_learner_to_actor_probability_ratio(make_recall_spec):
    actor_logits = torch.tensor([0.0, -100.0])  # The actor always takes action 0.
    learner_logits = torch.tensor([0.25, 0.75]).log()
    config = ImpalaConfig(discount=0.5, entropy_cost=0, value_cost=1)

    output = compute_first_loss(make_recall_spec(), config, actor_logits, learner_logits)

    advantage = 0.25 * (0.5 - 1)
    assert output.metrics["policy_loss"] == pytest.approx(-math.log(0.25) * advantage)
    assert output.metrics["value_loss"] == pytest.approx(advantage**2)


@pytest.mark.parametrize("config_type", [ImpalaConfig, PPOConfig])
def test_entropy_bonus_lowers_loss(make_recall_spec, config_type):
    uniform_logits = torch.zeros(2)
    config = config_type(discount=1, entropy_cost=0.1)  # All advantages are then 0.

    output = compute_first_loss(make_recall_spec(), config, uniform_logits, uniform_logits)

    assert output.loss.item() == pytest.approx(-0.1 * math.log(2))


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        ImpalaConfig(),
        PPOConfig(minibatch_count=2),
        ImitationConfig(initial_expert_probability=1, final_expert_probability=1),
        ImitationConfig(initial_expert_probability=0.5, final_expert_probability=0),
    ],
    ids=["impala", "ppo", "teacher_forcing", "dagger"],
)
def test_algorithm_learns_task_that_needs_recurrent_state(make_recall_spec, config):
    spec = make_recall_spec()
    optimizer = torch.optim.Adam(spec.run_policy.parameters(), lr=0.01)

    for output in iterate_losses(spec, config, 7, 250):
        optimizer.zero_grad()
        output.loss.backward()
        optimizer.step()

    assert collect_rollout(spec, 40).metrics["episode_reward"] > 0.9
