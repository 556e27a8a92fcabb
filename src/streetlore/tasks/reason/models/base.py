"""The interface of this task's agents."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import nn

from streetlore.core.arrays import BoolArray, FloatArray
from streetlore.tasks.reason.config import ReasonConfig, ReasonMetadata
from streetlore.tasks.reason.data.questions import Questions


class Agent(nn.Module, ABC):
    """Estimates whether a sentence is true of a scene. It is built from `config` and `metadata`.

    Attributes:
        uses_pixels: Whether its questions must have thumbnails.
    """

    uses_pixels: ClassVar[bool] = False

    def __init__(self, config: ReasonConfig, metadata: ReasonMetadata) -> None:
        super().__init__()
        self.config = config
        self.metadata = metadata

    @abstractmethod
    def predict_probabilities(self, questions: Questions) -> FloatArray:
        """Return (N,) the probability that each of `questions` is true, independently."""

    def predict_answers(self, questions: Questions) -> BoolArray:
        """Return (N,) the more probable answer to each of `questions`."""
        return self.predict_probabilities(questions) > 0.5
