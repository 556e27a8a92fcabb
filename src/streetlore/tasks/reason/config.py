"""The settings of `reason train`, and what a run records about its data."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from streetlore.core.validation import FrozenModel
from streetlore.tasks.reason.language.search import DEFAULT_MAX_CANDIDATES
from streetlore.tasks.reason.migrations import MIGRATIONS
from streetlore.training.config import RESUMABLE, Fraction, LearningRate, Minutes, TrainConfig
from streetlore.training.runs import Run
from streetlore.training.schema import RunSchema
from streetlore.training.vocabulary_config import VocabularyConfig

AgentName = Literal[
    "majority",
    "text",
    "image",
    "maxent",
    "maxent-no-counts",
    "mlp",
    "features-rnn",
    "cnn-rnn",
    "nmn",
    "reasoner",
]
AGENT_NAMES: tuple[AgentName, ...] = get_args(AgentName)
_LayerSize = Annotated[int, Field(ge=1, le=2048)]
_Weight = Annotated[float, Field(ge=0, le=1000)]


class ParserConfig(FrozenModel):
    """The reasoner's network, which ranks the programs that the search proposes."""

    max_candidate_count: int = Field(
        default=DEFAULT_MAX_CANDIDATES, ge=1, le=500, description="Programs for each sentence."
    )
    member_count: int = Field(
        default=5, ge=1, le=64, description="Networks whose probabilities are averaged."
    )
    embedding_size: _LayerSize = Field(default=48, description="The size of a word's embedding.")
    hidden_size: _LayerSize = Field(default=48, description="The LSTM's size in each direction.")
    encoder_dropout: Fraction = Field(default=0.25, description="Dropout on word embeddings.")
    scorer_dropout: Fraction = Field(default=0.2, description="Dropout before the scoring layers.")
    word_dropout: Fraction = Field(
        default=0.15,
        description="How often a word is replaced by its class, so that synonyms generalise.",
    )
    min_word_frequency: int = Field(
        default=3, ge=1, description="Sentences that must use a word for it to get an embedding."
    )
    feature_init_std: _Weight = Field(
        default=0.2, description="The initial standard deviation of decision embeddings."
    )
    min_cost_weight: _Weight = Field(
        default=0.1, description="The lower bound on the learnt weight of the search's cost."
    )


class ParserLossConfig(FrozenModel):
    """The reasoner's loss."""

    label_noise: float = Field(
        default=0.05,
        gt=0,
        lt=0.5,
        description="The probability that a training label, which is a single vote, is wrong.",
    )
    max_label_count: int = Field(
        default=16, ge=1, le=1024, description="Labels of one sentence in each update."
    )
    label_weight_scale: _Weight = Field(
        default=2.0,
        description="A sentence with N labels weighs at most this times the square root of N.",
    )
    sentence_weight: _Weight = Field(
        default=0.3, description="The weight of one program explaining all of a sentence's labels."
    )
    annotation_weight: _Weight = Field(
        default=3.0, description="The largest penalty, in nats, for differing from an annotation."
    )
    probe_scene_count: int = Field(
        default=128,
        ge=1,
        le=10_000,
        description="Further scenes on which a program is compared with an annotation.",
    )


class SparseFeatureConfig(FrozenModel):
    """The maxent, maxent-no-counts and mlp baselines."""

    min_ngram_length: int = Field(
        default=2, ge=1, le=16, description="Words in the shortest n-gram."
    )
    max_ngram_length: int = Field(
        default=6, ge=1, le=16, description="Words in the longest n-gram."
    )
    max_feature_count: int = Field(
        default=2048, ge=1, le=65_536, description="Features of one question."
    )
    l2_weight: _Weight = Field(default=1e-3, description="The weight of maxent's Gaussian prior.")
    embedding_size: _LayerSize = Field(default=32, description="The size of a feature in mlp.")

    @model_validator(mode="after")
    def _validate_ngram_lengths(self) -> Self:
        if self.min_ngram_length > self.max_ngram_length:
            raise ValueError(
                f"min_ngram_length is {self.min_ngram_length}, but must not exceed "
                f"max_ngram_length, which is {self.max_ngram_length}."
            )
        return self


class EncoderConfig(FrozenModel):
    """The text, image, cnn-rnn and features-rnn baselines."""

    embedding_size: _LayerSize = Field(default=16, description="The size of a token's embedding.")
    text_size: _LayerSize = Field(default=128, description="The LSTM's size; 32 for features-rnn.")
    channel_count: _LayerSize = Field(default=32, description="Channels of each convolution.")
    scene_size: _LayerSize = Field(
        default=256, description="The size of an image's or scene's encoding; 32 for features-rnn."
    )
    head_size: _LayerSize = Field(
        default=128, description="The classifier's hidden size; 32 for features-rnn."
    )


class ModuleNetworkConfig(FrozenModel):
    """The nmn baseline."""

    channel_count: _LayerSize = Field(default=32, description="The size of every layer.")
    max_claim_count: int = Field(default=3, ge=1, le=16, description="Claims of one sentence.")
    max_filter_count: int = Field(default=4, ge=1, le=16, description="Filters of one claim.")
    find_init_std: _Weight = Field(
        default=0.3, description="The initial standard deviation of the filters' embeddings."
    )


class ReasonConfig(TrainConfig):
    """The settings of `reason train`. The defaults are the reasoner's; see `get_preset`."""

    agent: AgentName = Field(default="reasoner", description="The reasoner, or a baseline.")
    minutes: Minutes = Field(
        default=0.75, description="Minutes of learning; each baseline has its own default."
    )
    learning_rate: LearningRate = Field(
        default=3e-3,
        description="AdamW's peak learning rate; 0.005 on a GPU. Each baseline has its own.",
    )
    weight_decay: float = Field(
        default=0.1, ge=0, le=10, description="AdamW's weight decay; 0 for a baseline."
    )
    batch_size: Annotated[int, RESUMABLE] = Field(
        default=32,
        ge=1,
        le=4096,
        description="Sentences in each update of the reasoner, 128 on a GPU; 128 examples for a "
        "baseline.",
    )
    hold_out_interval: int = Field(
        default=0,
        ge=0,
        description="Without --dev, one group in this many selects the checkpoint; 10 for a "
        "baseline. With 0, the last checkpoint is kept.",
    )
    parser: ParserConfig = Field(
        default_factory=ParserConfig, description="The reasoner's network."
    )
    parser_loss: ParserLossConfig = Field(
        default_factory=ParserLossConfig, description="The reasoner's loss."
    )
    sparse_features: SparseFeatureConfig = Field(
        default_factory=SparseFeatureConfig, description="For maxent, maxent-no-counts and mlp."
    )
    vocabulary: VocabularyConfig = Field(
        default_factory=VocabularyConfig, description="The vocabulary of the neural baselines."
    )
    encoders: EncoderConfig = Field(
        default_factory=EncoderConfig, description="For text, image, cnn-rnn and features-rnn."
    )
    module_network: ModuleNetworkConfig = Field(
        default_factory=ModuleNetworkConfig, description="For nmn."
    )

    @model_validator(mode="after")
    def _validate_hold_out_interval(self) -> Self:
        if self.hold_out_interval == 1:
            raise ValueError(
                "hold_out_interval is 1, which holds out every group, but must be 0, or at least 2."
            )
        return self

    def get_gpu_preset(self) -> Mapping[str, object]:
        """Return a larger batch and rate for the reasoner. The paper's baselines keep theirs."""
        return {"batch_size": 128, "learning_rate": 5e-3} if self.agent == "reasoner" else {}


_BASELINE_PRESET = {"weight_decay": 0.0, "batch_size": 128, "hold_out_interval": 10}
_PRESETS: Mapping[AgentName, Mapping[str, float]] = {
    "majority": _BASELINE_PRESET | {"minutes": 0.05, "learning_rate": 0.02},
    "text": _BASELINE_PRESET | {"minutes": 0.3, "learning_rate": 1e-3},
    "image": _BASELINE_PRESET | {"minutes": 0.3, "learning_rate": 1e-3},
    "maxent": _BASELINE_PRESET | {"minutes": 0.5, "learning_rate": 5e-3},
    "maxent-no-counts": _BASELINE_PRESET | {"minutes": 0.5, "learning_rate": 5e-3},
    "mlp": _BASELINE_PRESET | {"minutes": 1.0, "learning_rate": 1e-2},
    "features-rnn": _BASELINE_PRESET
    | {"minutes": 0.5, "learning_rate": 7.5e-3}
    | {"encoders.text_size": 32, "encoders.scene_size": 32, "encoders.head_size": 32},
    "cnn-rnn": _BASELINE_PRESET | {"minutes": 1.0, "learning_rate": 1e-3},
    "nmn": _BASELINE_PRESET | {"minutes": 2.0, "learning_rate": 3e-3},
    "reasoner": {},
}


def get_preset(agent: AgentName) -> Mapping[str, float]:
    """Return the defaults of `agent` by dotted path; without an entry, those of a baseline."""
    return _PRESETS.get(agent, _BASELINE_PRESET)


class ReasonMetadata(FrozenModel):
    """What a run derived from its training data.

    Attributes:
        examples_digest: A hash of the sentences, labels and scenes.
        dev_digest: Likewise, of any examples that select the checkpoint.
        programs_digest: A hash of the annotated sentences and their programs. Earlier runs lack it.
        annotated_sentence_count: Sentences that had a program; 0 if it learnt from labels alone.
        vocabulary: The tokens that the agent has embeddings for.
        feature_count: The number of sparse features, for the baselines that have them.
    """

    examples_digest: str
    dev_digest: Annotated[str | None, RESUMABLE] = None
    programs_digest: str | None = None
    annotated_sentence_count: int = Field(ge=0)
    vocabulary: tuple[str, ...] = ()
    feature_count: int = Field(default=0, ge=0)


RUN_SCHEMA = RunSchema(
    task="reason",
    config_type=ReasonConfig,
    metadata_type=ReasonMetadata,
    migrations=MIGRATIONS,
    data_fields=("examples_digest", "dev_digest", "programs_digest"),
)
ReasonRun = Run[ReasonConfig, ReasonMetadata]
