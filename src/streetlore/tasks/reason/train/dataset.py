"""Random training batches: of questions for a baseline, and of sentences for the parser."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import Array, BoolArray
from streetlore.tasks.reason.config import ParserLossConfig, ReasonConfig
from streetlore.tasks.reason.models.baseline import Baseline
from streetlore.tasks.reason.models.parser import Parser, ParserInputs
from streetlore.tasks.reason.scenes.rendering import THUMBNAIL_BOX_PX, THUMBNAIL_BOX_STRIDE_PX
from streetlore.tasks.reason.scenes.representation import BOX_COUNT
from streetlore.tasks.reason.train.supervision import SupervisedSentence

# (boxes, pixels) the columns of a thumbnail that each box occupies.
_BOX_COLUMNS = np.arange(BOX_COUNT)[:, None] * THUMBNAIL_BOX_STRIDE_PX + np.arange(THUMBNAIL_BOX_PX)
_PADDING_LOG_LIKELIHOOD = -1e4  # Of the candidates that pad a batch.


class BaselineBatch(NamedTuple):
    """A baseline's `inputs` by name, and their (batch,) `labels`."""

    inputs: dict[str, Array]
    labels: BoolArray


class ParserTargets(NamedTuple):
    """How well each candidate program of a batch of sentences agrees with the supervision.

    Attributes:
        log_likelihoods: (batch, programs) as in `SupervisedSentence`.
        is_correct: (batch, programs, labels) 1 where a program reproduces a sampled label, else 0.
        label_weights: (batch, labels) the weight of each sampled label; 0 for padding.
    """

    log_likelihoods: Array
    is_correct: Array
    label_weights: Array


class ParserBatch(NamedTuple):
    """The parser's `inputs` and `targets` for the same sentences."""

    inputs: ParserInputs
    targets: ParserTargets


@dataclass(frozen=True, slots=True, eq=False)
class BaselineDataset:
    """The `inputs` that `baseline` encoded from the training questions, and their `labels`."""

    baseline: Baseline
    inputs: dict[str, Array]
    labels: BoolArray

    def sample_batches(self, rng: np.random.Generator, _progress: float) -> list[BaselineBatch]:
        """Return one batch, whose rows and order of boxes are drawn from `rng`."""
        rows = rng.integers(len(self.labels), size=self.baseline.config.batch_size)
        inputs = self.baseline.collate_batch(self.inputs, rows)
        _permute_boxes(inputs, rng.permutation(BOX_COUNT))
        return [BaselineBatch(inputs, self.labels[rows])]


@dataclass(frozen=True, slots=True, eq=False)
class ParserDataset:
    """The training `sentences` of `parser`, in batches of the size in `config`."""

    parser: Parser
    sentences: Sequence[SupervisedSentence]
    config: ReasonConfig

    def sample_batches(self, rng: np.random.Generator, _progress: float) -> list[ParserBatch]:
        """Return one batch, whose sentences, dropped words and labels are drawn from `rng`."""
        indices = rng.integers(len(self.sentences), size=self.config.batch_size)
        sentences = [self.sentences[index] for index in indices]
        inputs = self.parser.collate_batch([sentence.candidates for sentence in sentences], rng)
        return [ParserBatch(inputs, sample_targets(sentences, self.config.parser_loss, rng))]


def sample_targets(
    sentences: Sequence[SupervisedSentence], config: ParserLossConfig, rng: np.random.Generator
) -> ParserTargets:
    """Return the targets of `sentences`, with as many labels from `rng` as `config` allows."""
    shape = (len(sentences), max(len(sentence.log_likelihoods) for sentence in sentences))
    log_likelihoods = np.full(shape, _PADDING_LOG_LIKELIHOOD, np.float32)
    is_correct = np.zeros((*shape, config.max_label_count), np.float32)
    label_weights = np.zeros((len(sentences), config.max_label_count), np.float32)
    for row, sentence in enumerate(sentences):
        program_count, label_count = sentence.is_correct.shape
        sampled = rng.permutation(label_count)[: config.max_label_count]
        log_likelihoods[row, :program_count] = sentence.log_likelihoods
        is_correct[row, :program_count, : len(sampled)] = sentence.is_correct[:, sampled]
        # A sentence that many people wrote has more weight, but sublinearly.
        sentence_weight = min(label_count, config.label_weight_scale * label_count**0.5)
        label_weights[row, : len(sampled)] = sentence_weight / len(sampled)
    return ParserTargets(log_likelihoods, is_correct, label_weights)


def _permute_boxes(batch: dict[str, Array], order: Array) -> None:
    """Rearrange the boxes of `batch` into `order`, in place. No label depends on their order."""
    if "item_features" in batch:
        batch["item_features"] = batch["item_features"][:, order]
    if "thumbnails" in batch:
        thumbnails = batch["thumbnails"]
        thumbnails[:, :, _BOX_COLUMNS.ravel()] = thumbnails[:, :, _BOX_COLUMNS[order].ravel()]
