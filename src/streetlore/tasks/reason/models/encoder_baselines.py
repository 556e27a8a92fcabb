"""The baselines that classify the concatenated encodings of a sentence and of a scene."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from streetlore.core.arrays import Array, IntArray
from streetlore.tasks.reason.config import EncoderConfig, ReasonConfig, ReasonMetadata
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.language.executor import Executor
from streetlore.tasks.reason.language.programs import SIZES
from streetlore.tasks.reason.models.baseline import Baseline, Batch, normalise_thumbnails
from streetlore.tasks.reason.scenes.representation import (
    BOX_COUNT,
    COLOURS,
    MAX_ITEMS_PER_BOX,
    SHAPES,
    SIZE_FIELD,
    X_FIELD,
    Y_FIELD,
)
from streetlore.training.text_encoder import average_token_states
from streetlore.training.tokenizer import PAD_ID, WordPieceTokenizer

_IMAGE_OUTPUT_CELL_COUNT = 9  # The convolutions reduce a 40x160 thumbnail to 1x9.
_ITEM_PREDICATES = (*COLOURS, *SHAPES, *SIZES, "left", "right", "ceiling", "base")
_DIRECTION_COUNT = 4  # An item can be left of, above, right of and below each other item.
_ITEM_FEATURE_COUNT = 1 + len(_ITEM_PREDICATES) + _DIRECTION_COUNT * MAX_ITEMS_PER_BOX


class _TokenBaseline(Baseline):
    """A baseline whose inputs include the sentence's tokens."""

    def encode_questions(self, questions: Questions) -> dict[str, Array]:
        """Return the token ids of `questions`, and their thumbnails if they have any."""
        token_ids, _ = WordPieceTokenizer(self.metadata.vocabulary).encode_texts(
            questions.sentences
        )
        inputs: dict[str, Array] = {"token_ids": token_ids}
        if questions.thumbnails is not None:
            inputs["thumbnails"] = questions.thumbnails
        return inputs

    def collate_batch(self, inputs: dict[str, Array], rows: IntArray) -> dict[str, Array]:
        """Return a copy of `rows` of `inputs`, padded only to the longest of their sentences."""
        batch = super().collate_batch(inputs, rows)
        max_length = (batch["token_ids"] != PAD_ID).sum(axis=1).max()
        return batch | {"token_ids": batch["token_ids"][:, :max_length]}


class CnnRnnBaseline(_TokenBaseline):
    """A convolutional encoding of the image, concatenated with an LSTM's of the sentence."""

    uses_pixels = True
    uses_text: ClassVar[bool] = True

    def __init__(self, config: ReasonConfig, metadata: ReasonMetadata) -> None:
        super().__init__(config, metadata)
        sizes = config.encoders
        if self.uses_text:
            self.text_encoder = _TextEncoder(len(metadata.vocabulary), sizes)
        if self.uses_pixels:
            self.image_encoder = _build_image_encoder(sizes)
        input_size = sizes.text_size * self.uses_text + sizes.scene_size * self.uses_pixels
        self.head = _build_head(input_size, sizes.head_size)

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit of each row of `batch`."""
        encodings = []
        if self.uses_text:
            encodings.append(self.text_encoder(batch["token_ids"]))
        if self.uses_pixels:
            encodings.append(self.image_encoder(normalise_thumbnails(batch["thumbnails"])))
        return torch.as_tensor(self.head(torch.cat(encodings, dim=1)))


class TextOnlyBaseline(CnnRnnBaseline):
    """The ablation without the image."""

    uses_pixels = False


class ImageOnlyBaseline(CnnRnnBaseline):
    """The ablation without the sentence."""

    uses_text = False


class FeaturesRnnBaseline(_TokenBaseline):
    """A perceptron's encoding of all items' features, concatenated with an LSTM's of the text."""

    def __init__(self, config: ReasonConfig, metadata: ReasonMetadata) -> None:
        super().__init__(config, metadata)
        sizes = config.encoders
        self.text_encoder = _TextEncoder(len(metadata.vocabulary), sizes)
        self.head = _build_head(sizes.text_size + sizes.scene_size, sizes.head_size)
        self.scene_encoder = nn.Sequential(
            nn.Flatten(),
            nn.Linear(BOX_COUNT * MAX_ITEMS_PER_BOX * _ITEM_FEATURE_COUNT, sizes.scene_size),
            nn.ReLU(),
            nn.Linear(sizes.scene_size, sizes.scene_size),
        )

    def encode_questions(self, questions: Questions) -> dict[str, Array]:
        """Return the token ids and the item features of `questions`."""
        item_features = _compute_item_features(questions.scenes)
        return super().encode_questions(questions) | {"item_features": item_features}

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit of each row of `batch`."""
        encodings = [
            self.text_encoder(batch["token_ids"]),
            self.scene_encoder(batch["item_features"].float()),
        ]
        return torch.as_tensor(self.head(torch.cat(encodings, dim=1)))


class _TextEncoder(nn.Module):
    """The mean of a unidirectional LSTM's states."""

    def __init__(self, vocabulary_size: int, sizes: EncoderConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, sizes.embedding_size)
        self.lstm = nn.LSTM(sizes.embedding_size, sizes.text_size, batch_first=True)

    def forward(self, token_ids: Tensor) -> Tensor:
        return average_token_states(self.lstm(self.embedding(token_ids))[0], token_ids)


def _build_image_encoder(sizes: EncoderConfig) -> nn.Module:
    """Return the paper's three convolutions and a linear layer, with the widths in `sizes`."""
    return nn.Sequential(
        nn.Conv2d(3, sizes.channel_count, kernel_size=8, stride=4),
        nn.ReLU(),
        nn.Conv2d(sizes.channel_count, sizes.channel_count, kernel_size=4, stride=2),
        nn.ReLU(),
        nn.Conv2d(sizes.channel_count, sizes.channel_count, kernel_size=2, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(sizes.channel_count * _IMAGE_OUTPUT_CELL_COUNT, sizes.scene_size),
    )


def _build_head(input_size: int, hidden_size: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(input_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, 1), nn.Flatten(0)
    )


def _compute_item_features(scenes: Array) -> Array:
    """Return (N, 3, slots, features) presence, predicates and relative positions in `scenes`."""
    executor = Executor(scenes)
    is_present = scenes[..., SIZE_FIELD] > 0
    predicates = [executor.select_items(((symbol,),)) for symbol in _ITEM_PREDICATES]
    is_pair = is_present[..., None] & is_present[:, :, None]
    precedes = [
        is_pair & (scenes[..., field, None] < scenes[:, :, None, :, field])
        for field in (X_FIELD, Y_FIELD)
    ]
    follows = [mask.swapaxes(2, 3) for mask in precedes]
    return np.concatenate(
        [np.stack([is_present, *predicates], axis=-1), *precedes, *follows], axis=-1
    )
