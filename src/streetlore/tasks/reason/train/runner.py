"""Setting up a run of the reasoner or of a baseline, and handing it to the training loop."""

import hashlib
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from streetlore.core.arrays import BoolArray
from streetlore.tasks.reason.config import RUN_SCHEMA, ReasonConfig, ReasonMetadata, get_preset
from streetlore.tasks.reason.data.examples import Example
from streetlore.tasks.reason.data.questions import Questions, build_questions
from streetlore.tasks.reason.language.programs import Node
from streetlore.tasks.reason.language.vocabulary import build_parser_vocabulary
from streetlore.tasks.reason.models.base import Agent
from streetlore.tasks.reason.models.baseline import Baseline
from streetlore.tasks.reason.models.maxent import MaxEntBaseline
from streetlore.tasks.reason.models.reasoner import Reasoner
from streetlore.tasks.reason.models.registry import AGENT_TYPES, build_network
from streetlore.tasks.reason.train.dataset import BaselineDataset, ParserDataset
from streetlore.tasks.reason.train.losses import compute_baseline_loss, compute_parser_loss
from streetlore.tasks.reason.train.supervision import supervise_sentences
from streetlore.training.device_settings import resolve_device_settings
from streetlore.training.loop import TrainResult, train_network
from streetlore.training.runs import Run
from streetlore.training.stage import LossOutput, Stage
from streetlore.training.supervised import Dataset, SupervisedSource
from streetlore.training.tokenizer import build_vocabulary

_DIGEST_LENGTH = 16  # Hexadecimal digits.


def train_reason(
    examples: Sequence[Example],
    dev_examples: Sequence[Example],
    annotations: Mapping[str, Node],
    output_directory: Path,
    config: ReasonConfig,
) -> TrainResult:
    """Train the agent of `config` in `output_directory`, or resume the run that is there.

    Args:
        examples: The training examples.
        dev_examples: These select the checkpoint. If there are none, see `hold_out_interval`.
        annotations: The true programs of some sentences, for the reasoner.
        output_directory: The run directory.
        config: The settings, before the agent's preset is applied.
    """
    config = resolve_device_settings(config.apply_preset(get_preset(config.agent)))
    if not dev_examples and config.hold_out_interval:
        examples, dev_examples = _split_hold_out(examples, config.hold_out_interval)
    agent_type = AGENT_TYPES[config.agent]
    questions = build_questions(examples, with_thumbnails=agent_type.uses_pixels)
    labels = _collect_labels(examples)
    dev_digest, evaluate = None, None
    if dev_examples:
        dev_questions = build_questions(dev_examples, with_thumbnails=agent_type.uses_pixels)
        dev_labels = _collect_labels(dev_examples)
        dev_digest = _hash_questions(dev_questions, dev_labels)
        evaluate = partial(_compute_accuracy, dev_questions, dev_labels)

    vocabulary: Sequence[str] = ()
    feature_keys = np.empty(0, np.int64)
    if issubclass(agent_type, Reasoner):
        sentences = supervise_sentences(questions, labels, annotations, config)
        candidates = [sentence.candidates for sentence in sentences]
        vocabulary = build_parser_vocabulary(candidates, config.parser.min_word_frequency)
    elif issubclass(agent_type, MaxEntBaseline):
        feature_keys = agent_type.collect_feature_keys(questions, config)
    else:
        vocabulary = build_vocabulary(questions.sentences, config.vocabulary)
    annotated_sentences = sorted(annotations.keys() & set(questions.sentences))
    metadata = ReasonMetadata(
        examples_digest=_hash_questions(questions, labels),
        dev_digest=dev_digest,
        programs_digest=_compute_digest(
            [(text, annotations[text]) for text in annotated_sentences]
        ),
        annotated_sentence_count=len(annotated_sentences),
        vocabulary=tuple(vocabulary),
        feature_count=len(feature_keys),
    )
    run = Run.create_or_resume(RUN_SCHEMA, output_directory, config, metadata)
    agent = run.initialize_network(build_network)
    if isinstance(agent, MaxEntBaseline):
        agent.feature_keys.copy_(torch.from_numpy(feature_keys))

    dataset: Dataset[Any]
    compute_loss: Callable[[Any, Any], LossOutput]
    if isinstance(agent, Baseline):
        dataset = BaselineDataset(agent, agent.encode_questions(questions), labels)
        compute_loss = compute_baseline_loss
    else:
        dataset = ParserDataset(cast("Reasoner", agent).parser, sentences, config)
        compute_loss = compute_parser_loss
    stage: Stage[Any] = Stage(
        name=config.agent,
        create_source=lambda shard: SupervisedSource(
            shard, dataset, partial(compute_loss, shard.network)
        ),
        batch_setting="batch_size",
        learning_rate=config.learning_rate,
        evaluate=evaluate,
    )
    return train_network(run, agent, [stage])


def _split_hold_out(
    examples: Sequence[Example], interval: int
) -> tuple[Sequence[Example], Sequence[Example]]:
    """Return training and dev examples, holding out about one group of `examples` in `interval`."""
    train_examples: list[Example] = []
    dev_examples: list[Example] = []
    for example in examples:
        is_held_out = zlib.crc32(example.group.encode()) % interval == 0
        (dev_examples if is_held_out else train_examples).append(example)
    return (train_examples, dev_examples) if train_examples else (examples, [])


def _compute_accuracy(questions: Questions, labels: BoolArray, agent: Agent) -> float:
    """Return the fraction of `questions` that `agent` answers as in `labels`."""
    return float(np.mean(agent.predict_answers(questions) == labels))


def _collect_labels(examples: Sequence[Example]) -> BoolArray:
    return np.array([example.label for example in examples], bool)


def _hash_questions(questions: Questions, labels: BoolArray) -> str:
    """Hash the sentences and scenes of `questions`, and their `labels`."""
    records = list(zip(questions.sentences, labels.tolist(), strict=True))
    return _compute_digest(records, questions.scenes.tobytes())


def _compute_digest(records: Sequence[object], suffix: bytes = b"") -> str:
    """Hash `records` and `suffix`. Runs store the result, so the hashed bytes are fixed."""
    return hashlib.sha256(repr(records).encode() + suffix).hexdigest()[:_DIGEST_LENGTH]
