"""The baselines over sparse features: maximum entropy, and a perceptron on their embeddings."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from streetlore.core.arrays import Array, IntArray
from streetlore.tasks.reason.config import ReasonConfig, ReasonMetadata
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.models.baseline import Baseline, Batch
from streetlore.tasks.reason.models.sparse_features import compute_feature_keys

_PADDING_KEY = -1  # Sorts before every real key, so that feature id 0 is padding.


class MaxEntBaseline(Baseline):
    """Logistic regression with `output_size` weights for each feature of the training data.

    Attributes:
        uses_counts: Whether it has count features as well as property features.
        feature_keys: (features,) the sorted keys; a feature's id is its index here.
    """

    uses_counts: ClassVar[bool] = True
    feature_keys: Tensor

    def __init__(
        self, config: ReasonConfig, metadata: ReasonMetadata, output_size: int = 1
    ) -> None:
        super().__init__(config, metadata)
        self.register_buffer("feature_keys", torch.zeros(metadata.feature_count, dtype=torch.int64))
        self.feature_weights = nn.Parameter(torch.zeros(metadata.feature_count, output_size))
        self.bias = nn.Parameter(torch.zeros(()))

    @classmethod
    def collect_feature_keys(cls, questions: Questions, config: ReasonConfig) -> Array:
        """Return the `feature_keys` of a network that is trained on `questions` with `config`."""
        keys = compute_feature_keys(questions, config.sparse_features, with_counts=cls.uses_counts)
        return np.unique(np.concatenate([[_PADDING_KEY], *keys]))

    def encode_questions(self, questions: Questions) -> dict[str, Array]:
        """Return the ids of the known features of each of `questions`, padded with 0."""
        config = self.config.sparse_features
        known_keys = self.feature_keys.cpu().numpy()
        keys_by_question = compute_feature_keys(questions, config, with_counts=self.uses_counts)
        column_count = min(max(map(len, keys_by_question)), config.max_feature_count)
        feature_ids = np.zeros((len(keys_by_question), column_count), np.int32)
        for row, keys in zip(feature_ids, keys_by_question, strict=True):
            indices = np.searchsorted(known_keys, keys).clip(max=len(known_keys) - 1)
            matches = indices[known_keys[indices] == keys][:column_count]
            row[: len(matches)] = matches
        return {"feature_ids": feature_ids}

    def collate_batch(self, inputs: dict[str, Array], rows: IntArray) -> dict[str, Array]:
        """Return the feature ids of `rows` of `inputs` without padding, and the row of each."""
        feature_ids = inputs["feature_ids"][rows]
        valid_mask = feature_ids > 0
        feature_counts = valid_mask.sum(axis=1)
        return {
            "feature_ids": feature_ids[valid_mask],
            "feature_counts": feature_counts,
            "row_indices": np.repeat(np.arange(len(rows)), feature_counts),
        }

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit of each row of `batch`."""
        return self._sum_weights(batch)[:, 0] + self.bias

    def compute_penalty(self) -> Tensor | float:
        """Return the negative logarithm of a Gaussian prior on the weights."""
        return self.config.sparse_features.l2_weight * self.feature_weights.square().sum()

    def _sum_weights(self, batch: Batch) -> Tensor:
        weights = self.feature_weights.index_select(0, batch["feature_ids"])
        sums = weights.new_zeros(len(batch["feature_counts"]), weights.shape[1])
        return sums.index_add(0, batch["row_indices"], weights)


class MaxEntNoCountsBaseline(MaxEntBaseline):
    """Logistic regression on the property features alone."""

    uses_counts = False


class MLPBaseline(MaxEntBaseline):
    """A linear layer on the mean embedding of the features. The inherited `bias` is unused."""

    def __init__(self, config: ReasonConfig, metadata: ReasonMetadata) -> None:
        super().__init__(config, metadata, config.sparse_features.embedding_size)
        self.head = nn.Linear(config.sparse_features.embedding_size, 1)

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit of each row of `batch`."""
        embeddings = self._sum_weights(batch) / batch["feature_counts"].clamp(min=1)[:, None]
        return torch.as_tensor(self.head(embeddings)[:, 0])

    def compute_penalty(self) -> float:
        """Return 0, because early stopping regularises this network."""
        return 0.0
