"""Conversion of texts to network inputs: token ids, and the landmark type that each token names."""

from collections.abc import Sequence

import numpy as np
import torch

from streetlore.core.devices import move_to_device
from streetlore.landmarks.vocabulary import LandmarkType, Lexicon
from streetlore.training.rollout import ModelInputs
from streetlore.training.tokenizer import WordPieceTokenizer


class TextInputEncoder:
    """Tokenises texts with `vocabulary`, and finds mentions of `landmark_types` in them.

    Each landmark type is an (object class, colour) pair.
    """

    def __init__(self, vocabulary: Sequence[str], landmark_types: Sequence[Sequence[str]]) -> None:
        self._tokenizer = WordPieceTokenizer(vocabulary)
        self._lexicon = Lexicon([LandmarkType(*fields) for fields in landmark_types])

    def encode_texts(self, texts: Sequence[str], device: torch.device) -> ModelInputs:
        """Encode `texts` as tensors on `device`.

        Returns:
            (B, L) `token_ids`, and (B, L) `mentioned_types`: the index in `landmark_types` of the
            name that each token is part of, or -1.
        """
        token_ids, token_starts = self._tokenizer.encode_texts(texts)
        mentioned_types = np.full(token_ids.shape, -1)
        for row, (text, starts) in enumerate(zip(texts, token_starts, strict=True)):
            for start, stop, type_index in self._lexicon.find_mentions(text):
                mentioned_types[row, (start <= starts) & (starts < stop)] = type_index
        return {
            "token_ids": move_to_device(token_ids, device),
            "mentioned_types": move_to_device(mentioned_types, device),
        }
