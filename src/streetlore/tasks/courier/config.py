"""The settings and the metadata of a courier run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from streetlore.core.validation import FrozenModel
from streetlore.tasks.courier.migrations import MIGRATIONS
from streetlore.tasks.courier.simulation.games.rules import MAX_HELD_OUT_FRACTION
from streetlore.training.algorithm_config import ImitationConfig, PPOConfig
from streetlore.training.config import AUTOMATIC, RESUMABLE, TrainConfig
from streetlore.training.runs import Run
from streetlore.training.schema import SETTINGS_FILENAME, RunSchema

MAX_CITY_COUNT = 64
GoalCode = Literal["landmarks", "bins", "coordinates"]
# These bounds keep a damaged or hostile settings.json from exhausting memory.
_LayerSize = Annotated[int, Field(ge=1, le=4096)]
_LandmarkCount = Annotated[int, Field(ge=1, le=4096)]


class ModelConfig(FrozenModel):
    """The sizes and scales of the network. The layer sizes are those of Mirowski et al. 2018."""

    feature_size: _LayerSize = Field(default=256, description="Features of an encoded view.")
    goal_embedding_size: _LayerSize = Field(default=64, description="Size of a goal's embedding.")
    lstm_size: _LayerSize = Field(default=256, description="Hidden units of each LSTM.")
    bottleneck_size: _LayerSize = Field(
        default=64, description="Units through which the locale pathway reaches the policy."
    )
    dropout: float = Field(
        default=0.0,
        ge=0,
        le=0.95,
        description="Dropout on the locale pathway's output; 0.5 by default for impala.",
    )
    probe_stride: int = Field(
        default=8, ge=1, description="The position probes learn from one step in this many."
    )
    panoramas_per_landmark: int = Field(
        default=16, ge=1, description="A city gets one landmark for this many panoramas."
    )
    min_landmark_count: _LandmarkCount = Field(
        default=256, description="The fewest landmarks, in a city with that many panoramas."
    )
    max_landmark_count: _LandmarkCount = Field(
        default=512, description="The most landmarks in a city."
    )
    action_head_size: _LayerSize = Field(
        default=512, description="Hidden units of the bilinear action head of guided runs."
    )
    action_head_scale: float = Field(
        default=0.25, gt=0, description="The factor on the action head's logits."
    )
    min_prior_log_prob: float = Field(
        default=-8.0,
        lt=0,
        description="The floor on the action head's log-probabilities, so that the policy can "
        "overrule a confident error.",
    )
    residual_logit_scale: float = Field(
        default=4.0,
        gt=0,
        description="The factor on the policy's logits before the action head's are added.",
    )

    @model_validator(mode="after")
    def _validate_landmark_counts(self) -> Self:
        if self.min_landmark_count > self.max_landmark_count:
            raise ValueError(
                f"min_landmark_count is {self.min_landmark_count}, but must be at most "
                f"max_landmark_count, which is {self.max_landmark_count}."
            )
        return self


class RolloutConfig(FrozenModel):
    """The size of a rollout, and where it runs."""

    env_count: int = Field(
        default=64,
        ge=1,
        le=4096,
        description="Environments for each shard in each city; by default 32 for impala, and 512 "
        "on a GPU.",
    )
    unroll_steps: int = Field(default=16, ge=1, le=1000, description="Steps in a rollout.")
    keep_on_device: Annotated[bool, AUTOMATIC] = Field(
        default=False,
        description="Keep every view and the game's tables on the training device; automatically "
        "on a GPU that has the memory.",
    )


class CurriculumConfig(FrozenModel):
    """How far away training goals are, and how long an agent has to reach one."""

    frame_count: int = Field(
        default=0,
        ge=0,
        description="Frames over which the maximum goal distance grows; 0 sets no maximum.",
    )
    start_distance_m: float = Field(
        default=500.0, ge=0, description="The maximum goal distance at the start."
    )
    end_distance_m: float = Field(
        default=3500.0, ge=0, description="The maximum goal distance at the end."
    )
    # A lost agent learns more from a new goal than from 1,000 more steps towards the old one.
    timeout_steps_per_m: float = Field(
        default=0.3,
        ge=0,
        le=1000,
        description="A goal is replaced after this many steps per metre of the city's longer side.",
    )
    min_timeout_steps: int = Field(
        default=50, ge=1, le=10**9, description="The fewest steps before a goal is replaced."
    )

    @model_validator(mode="after")
    def _validate_distances(self) -> Self:
        if self.start_distance_m > self.end_distance_m:
            raise ValueError(
                f"start_distance_m is {self.start_distance_m}, but must be at most "
                f"end_distance_m, which is {self.end_distance_m}."
            )
        return self


class PretrainingConfig(FrozenModel):
    """The supervised first stage of guided learning."""

    budget_fraction: float = Field(
        default=0.8, gt=0, lt=1, description="Its fraction of the run's updates or minutes."
    )
    learning_rate_factor: float = Field(
        default=2.0, gt=0, description="The peak learning rate, as a multiple of learning_rate."
    )
    batch_size: Annotated[int, RESUMABLE] = Field(
        default=128, ge=1, le=8192, description="Views in a batch; 1,024 by default on a GPU."
    )
    goals_per_view: int = Field(
        default=64, ge=1, le=1024, description="Goals against which each view is labelled."
    )
    street_view_weight: float = Field(
        default=4.0,
        gt=0,
        description="The sampling weight of a view along a street, where agents spend most steps, "
        "relative to a view from which they cannot move forward.",
    )
    pose_loss_weight: float = Field(
        default=0.2, ge=0, description="Weight of the auxiliary position and heading losses."
    )
    max_label_bytes: int = Field(
        default=2**29,
        ge=1,
        le=2**36,
        description="Memory for a city's planner labels; a larger city uses a subset of its goals.",
    )


class CourierConfig(TrainConfig):
    """The settings of `courier train` and `courier transfer`."""

    OPTION_PATHS: ClassVar[Mapping[str, str]] = {
        "goal_radius": "goal_radius_m",
        "held_out": "held_out_fraction",
        "held_out_cell": "held_out_cell_m",
        "curriculum_frames": "curriculum.frame_count",
        "dropout": "model.dropout",
        "envs": "rollout.env_count",
        "unroll": "rollout.unroll_steps",
        "discount": "actor_critic.discount",
        "entropy_cost": "actor_critic.entropy_cost",
    }

    learning_rate: Annotated[float, RESUMABLE] = Field(
        default=1e-3,
        ge=1e-9,
        le=1e30,
        description="AdamW's peak learning rate; 0.0015 by default on a GPU.",
    )
    method: Literal["guided", "impala", "ppo"] = Field(
        default="guided", description="Learn from the planner (guided), or from reward alone."
    )
    agent: Annotated[Literal["goalnav", "citynav", "multicitynav"], AUTOMATIC] = Field(
        default="citynav",
        description="The architecture; automatically multicitynav for several worlds.",
    )
    goal_code: GoalCode = Field(
        default="landmarks", description="How the goal's coordinates are encoded."
    )
    goal_radius_m: float = Field(
        default=100.0, ge=0.01, description="A goal is reached within this distance."
    )
    held_out_fraction: float = Field(
        default=0.0,
        ge=0,
        le=MAX_HELD_OUT_FRACTION,
        description="The fraction of the map's cells in which no training goal is sampled.",
    )
    held_out_cell_m: float = Field(default=100.0, ge=1, description="The side of those cells.")
    curriculum: CurriculumConfig = Field(
        default_factory=CurriculumConfig, description="The distance and timeout of training goals."
    )
    model: ModelConfig = Field(default_factory=ModelConfig, description="The network.")
    rollout: Annotated[RolloutConfig, RESUMABLE] = Field(
        default_factory=RolloutConfig, description="The size of a rollout, and where it runs."
    )
    pretraining: PretrainingConfig = Field(
        default_factory=PretrainingConfig, description="The first stage of guided learning."
    )
    # The pretrained action head already navigates well, so the expert never needs to act: only
    # the states that the agent's own errors lead to are informative.
    dagger: ImitationConfig = Field(
        default_factory=lambda: ImitationConfig(initial_expert_probability=0.0),
        description="The second stage of guided learning.",
    )
    actor_critic: Annotated[PPOConfig, RESUMABLE] = Field(
        default_factory=lambda: PPOConfig(
            discount=0.95, entropy_cost=0.03, trace_decay=0.9, epoch_count=1, minibatch_count=2
        ),
        description="Learning from reward. For impala, entropy_cost is 0.01 and trace_decay is 1 "
        "by default, and clip_range, epoch_count and minibatch_count do not apply.",
    )

    def get_gpu_preset(self) -> Mapping[str, object]:
        """Return batches that occupy a GPU and still fit in 4 GB, and a rate that suits them."""
        preset: dict[str, object] = {"rollout.env_count": 512, "learning_rate": 1.5e-3}
        return preset | {"pretraining.batch_size": 1024} if self.method == "guided" else preset

    def get_env_settings(self, goals: str) -> dict[str, Any]:
        """Return the environment's settings for the split `goals`: trained, held-out or all."""
        return {
            "goal_radius_m": self.goal_radius_m,
            "held_out": self.held_out_fraction,
            "held_out_cell_m": self.held_out_cell_m,
            "goals": goals,
        }


# The defaults that depend on the method. PPO has no dropout, because its probability ratios would
# mistake the noise for a change of policy.
METHOD_PRESETS: Mapping[str, Mapping[str, object]] = {
    "guided": {},
    "impala": {
        "model.dropout": 0.5,
        "rollout.env_count": 32,
        "actor_critic.entropy_cost": 0.01,
        "actor_critic.trace_decay": 1.0,
    },
    "ppo": {},
}


class CourierMetadata(FrozenModel):
    """What a run derives from its inputs.

    Attributes:
        landmark_counts: The number of landmarks in each of the run's worlds.
        source_model_digest: After a transfer, a prefix of the SHA-256 of the source run's weights.
    """

    landmark_counts: tuple[_LandmarkCount, ...] = Field(min_length=1, max_length=MAX_CITY_COUNT)
    source_model_digest: str | None = None


RUN_SCHEMA = RunSchema(
    task="courier",
    config_type=CourierConfig,
    metadata_type=CourierMetadata,
    migrations=MIGRATIONS,
    data_fields=("source_model_digest",),
)
CourierRun = Run[CourierConfig, CourierMetadata]


def open_courier_run(path: Path) -> CourierRun:
    """Read the courier run at `path`, and check that it has one pathway for each of its worlds."""
    run = Run.open(RUN_SCHEMA, path)
    pathway_count = len(run.metadata.landmark_counts)
    if pathway_count != len(run.worlds):
        cause = f"it has {pathway_count} landmark counts for {len(run.worlds)} worlds"
        raise run.make_damage_error(SETTINGS_FILENAME, cause)
    return run
