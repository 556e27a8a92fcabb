"""Hyperparameters of the actor-learner algorithms, as models that a task's config can nest.

This module does not import PyTorch, so that a config is validated before PyTorch is loaded.
"""

from pydantic import Field

from streetlore.core.validation import FrozenModel


class ImitationConfig(FrozenModel):
    """Imitation of an expert that labels every visited state with each action's regret.

    The probability that the expert acts changes linearly over the stage. A constant 1 is teacher
    forcing. Anything lower is DAgger (Ross et al. 2011), in which the policy learns to recover
    from its own errors.
    """

    initial_expert_probability: float = Field(
        default=0.5, ge=0, le=1, description="Probability that the expert acts, at the start."
    )
    final_expert_probability: float = Field(
        default=0.0, ge=0, le=1, description="Probability that the expert acts, at the end."
    )
    minibatch_count: int = Field(default=1, ge=1, description="Optimiser steps per rollout.")


class ActorCriticConfig(FrozenModel):
    """Hyperparameters shared by the algorithms that learn from reward, without an expert."""

    discount: float = Field(default=0.99, ge=0, le=1, description="Reward discount per step.")
    entropy_cost: float = Field(
        default=0.01, ge=0, le=100, description="Weight of the bonus for the policy's entropy."
    )
    value_cost: float = Field(
        default=0.25, ge=0, description="Weight of the value function's squared error."
    )
    reward_clip: float = Field(
        default=1.0, gt=0, description="Rewards are clipped to this magnitude for learning."
    )
    trace_decay: float = Field(
        default=1.0, ge=0, le=1, description="Lambda of V-trace or of the advantage estimate."
    )


class ImpalaConfig(ActorCriticConfig):
    """IMPALA (Espeholt et al. 2018): one step per rollout, with V-trace for the actor's lag."""


class PPOConfig(ActorCriticConfig):
    """PPO (Schulman et al. 2017): several clipped steps per rollout.

    Each epoch splits the environments into minibatches, so that every sequence stays whole.
    """

    trace_decay: float = Field(
        default=0.95, ge=0, le=1, description="Lambda of the generalised advantage estimate."
    )
    clip_range: float = Field(
        default=0.2, gt=0, le=1, description="Probability ratios are clipped to 1 +/- this."
    )
    epoch_count: int = Field(default=2, ge=1, description="Passes over each rollout.")
    minibatch_count: int = Field(default=4, ge=1, description="Optimiser steps per epoch.")


AlgorithmConfig = ImitationConfig | ImpalaConfig | PPOConfig
