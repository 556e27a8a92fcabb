import math

import numpy as np
import pytest
import torch

from streetlore.training.rollout import Actor, sample_actions


def make_actor(spec):
    return Actor(spec, torch.Generator().manual_seed(0))


def test_replaying_rollout_reproduces_actor_outputs(make_recall_spec):
    spec = make_recall_spec()
    actor, env_indices = make_actor(spec), torch.tensor([7, 2])
    for _ in range(3):
        # Five steps, so that later rollouts begin in the middle of an episode.
        rollout = actor.collect_rollout(5).select_envs(env_indices)

        output = spec.run_policy(
            rollout.inputs, rollout.episode_starts, rollout.initial_recurrent_state
        )

        actions = rollout.transitions["action"][..., None]
        log_probs = output.logits[:-1].log_softmax(-1).gather(-1, actions)[..., 0]
        torch.testing.assert_close(log_probs, rollout.transitions["log_prob"])
        torch.testing.assert_close(output.values[:-1], rollout.transitions["value"])
        torch.testing.assert_close(output.values[-1], actor.estimate_next_values()[env_indices])
        assert torch.equal(rollout.episode_starts, rollout.inputs["token"] < 2)


def test_expert_probability_selects_between_expert_and_policy_actions(make_recall_spec):
    expert_rollout, policy_rollout = (
        make_actor(make_recall_spec()).collect_rollout(8, torch.tensor(expert_probability))
        for expert_probability in (1, 0)
    )

    assert expert_rollout.transitions["reward"].sum() == 2 * 16  # Two episodes per environment.
    assert policy_rollout.transitions["reward"].sum() < 28


def test_episode_reward_spans_rollouts_and_is_undefined_until_an_episode_ends(make_recall_spec):
    spec = make_recall_spec(step_reward=10)
    actor, always = make_actor(spec), torch.tensor(1)

    rewards = [
        actor.collect_rollout(count, always).metrics["episode_reward"] for count in (2, 7, 2)
    ]

    assert math.isnan(rewards[0])
    assert rewards[1:] == [31, 31]


def test_sampled_action_frequencies_match_probabilities():
    probabilities = [0.6, 0.3, 0.1]
    logits = torch.tensor(probabilities).log().expand(20_000, -1)

    actions = sample_actions(logits, torch.Generator().manual_seed(0))

    assert np.bincount(actions) / len(actions) == pytest.approx(probabilities, abs=0.01)
