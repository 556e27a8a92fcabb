"""The base class of the baselines, which map a batch of arrays to logits."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.core.devices import move_all_to_device
from streetlore.tasks.reason.config import ReasonConfig, ReasonMetadata
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.models.base import Agent
from streetlore.tasks.reason.scenes.rendering import BOX_GREY_LEVEL

_INFERENCE_BATCH_SIZE = 128
_PIXEL_SCALE = 128  # Half the range of a channel.

Batch = dict[str, Tensor]


class Baseline(Agent):
    """A network whose `forward` maps the result of `collate_batch` to (batch,) logits of true."""

    @abstractmethod
    def encode_questions(self, questions: Questions) -> dict[str, Array]:
        """Return the network's inputs by name, with one row for each of `questions`."""

    def collate_batch(self, inputs: dict[str, Array], rows: IntArray) -> dict[str, Array]:
        """Return a copy of `rows` of `inputs`, which are from `encode_questions`."""
        return {name: array[rows] for name, array in inputs.items()}

    def compute_logits(self, batch: dict[str, Array]) -> Tensor:
        """Return (batch,) the logits for `batch`, which is from `collate_batch`."""
        device = next(self.parameters()).device
        logits: Tensor = self(move_all_to_device(batch, device))
        return logits

    def compute_penalty(self) -> Tensor | float:
        """Return the regularisation term of the loss."""
        return 0.0

    @torch.inference_mode()
    def predict_probabilities(self, questions: Questions) -> FloatArray:
        """Return (N,) the sigmoid of the logit for each of `questions`."""
        inputs = self.encode_questions(questions)
        rows = np.arange(len(questions.sentences))
        logits = [
            self.compute_logits(self.collate_batch(inputs, batch_rows))
            for batch_rows in np.split(rows, rows[_INFERENCE_BATCH_SIZE::_INFERENCE_BATCH_SIZE])
        ]
        return torch.cat(logits).sigmoid().cpu().numpy()


class MajorityBaseline(Baseline):
    """Answers every question with the more frequent training label."""

    def __init__(self, config: ReasonConfig, metadata: ReasonMetadata) -> None:
        super().__init__(config, metadata)
        self.logit = nn.Parameter(torch.zeros(()))

    def encode_questions(self, questions: Questions) -> dict[str, Array]:
        """Return a constant input for each of `questions`."""
        return {"ones": np.ones(len(questions.sentences), np.float32)}

    def forward(self, batch: Batch) -> Tensor:
        """Return the same logit for every row of `batch`."""
        return self.logit * batch["ones"]


def normalise_thumbnails(thumbnails: Tensor) -> Tensor:
    """Return (batch, 3, height, width) floats for `thumbnails`, with the boxes' grey at 0."""
    return (thumbnails.permute(0, 3, 1, 2).float() - BOX_GREY_LEVEL) / _PIXEL_SCALE
