"""Batches of provided and generated examples, on the host."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from streetlore.core.arrays import Array
from streetlore.landmarks.index import LandmarkIndex
from streetlore.landmarks.text_inputs import TextInputEncoder
from streetlore.pretrained.grids import GridLoader
from streetlore.tasks.locate.config import LocateRun
from streetlore.tasks.locate.data import Example
from streetlore.tasks.locate.generate.description_sampler import DescriptionSampler
from streetlore.training.rollout import ModelInputs

_SEED_LIMIT = 2**62  # Within the range of NumPy's signed integers.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class TrainingData:
    """Everything that the stages read.

    Attributes:
        examples: The provided training examples.
        dev_examples: These select the checkpoint; there may be none.
        nodes: The distinct panoramas of `examples`.
        grids: The features of the panoramas.
        landmarks: The world's landmarks, from which the pointer's detector learns.
        sampler: Generates further examples in `nodes`; None without augmentation.
    """

    examples: Sequence[Example]
    dev_examples: Sequence[Example]
    nodes: Sequence[int]
    grids: GridLoader
    landmarks: LandmarkIndex
    sampler: DescriptionSampler | None


class ExampleBatch(NamedTuple):
    """B examples.

    Attributes:
        nodes: Their panoramas.
        grids: (B, rows, columns, channels) the float16 features of those. None for the pointer,
            which reads cached detections instead.
        texts: Their descriptions, from a `TextInputEncoder`.
        targets: (B, 2) their x and y.
    """

    nodes: list[int]
    grids: Array | None
    texts: ModelInputs
    targets: Array


class ExampleDataset:
    """Batches of `data`, with the settings and the vocabulary of `run`."""

    def __init__(self, run: LocateRun, data: TrainingData) -> None:
        self._config = run.config
        self._data = data
        self._text_encoder = TextInputEncoder(run.metadata.vocabulary, run.metadata.landmark_types)

    def sample_batches(self, rng: np.random.Generator, _progress: float, /) -> list[ExampleBatch]:
        """Return one batch, drawn from `rng`."""
        config, data = self._config, self._data
        example_rng = random.Random(int(rng.integers(_SEED_LIMIT)))
        examples = [self._sample_example(example_rng) for _ in range(config.batch_size)]
        nodes = [data.landmarks.world.node(example.pano_id) for example in examples]
        sentences = [example.text for example in examples]
        batch = ExampleBatch(
            nodes=nodes,
            grids=None if config.agent == "pointer" else data.grids.load_host_batch(nodes),
            texts=self._text_encoder.encode_texts(sentences, torch.device("cpu")),
            targets=np.array([(example.x, example.y) for example in examples], np.float32),
        )
        return [batch]

    def _sample_example(self, rng: random.Random) -> Example:
        """Return a generated example with probability `generated_fraction`, else a provided one."""
        sample = None
        if self._data.sampler and rng.random() < self._config.generated_fraction:
            sample = self._data.sampler.sample_example(rng)
        return sample[0] if sample else rng.choice(self._data.examples)
