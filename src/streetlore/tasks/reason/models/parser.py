"""The network that assigns a probability to each of a sentence's candidate programs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from streetlore.core.arrays import Array
from streetlore.core.devices import move_to_device
from streetlore.tasks.reason.config import ParserConfig
from streetlore.tasks.reason.language.candidates import ParseCandidates
from streetlore.tasks.reason.language.decisions import (
    FLAG_COMBINATION_COUNT,
    SYMBOL_FEATURE_COUNT,
    SYMBOL_IDS,
)
from streetlore.tasks.reason.language.vocabulary import get_class_entry, get_word_entry
from streetlore.training.noise import Dropout
from streetlore.training.text_encoder import BiLSTMEncoder

_PADDING_COST = 1e4  # Gives zero probability to the candidates that pad a batch.
_FALLBACK_ID = 1  # For a class that the vocabulary lacks; any entry other than padding will do.


class ParserInputs(NamedTuple):
    """A batch of sentences, with the decisions of all of them concatenated.

    Attributes:
        token_ids: (batch, tokens).
        token_indices: (decisions,) each decision's cue, as an index in the flattened `token_ids`.
        feature_ids: (decisions, 4) each decision's rows in the feature embedding.
        candidate_indices: (uses,) for each use of a decision, an index in the flattened `costs`.
        decision_indices: (uses,) the decision that is used.
        costs: (batch, candidates) search costs, relative to the sentence's cheapest.
    """

    token_ids: Tensor
    token_indices: Tensor
    feature_ids: Tensor
    candidate_indices: Tensor
    decision_indices: Tensor
    costs: Tensor


class _EnsembleMember(nn.Module):
    """Scores a program as the sum of its decisions' scores, minus its weighted search cost."""

    def __init__(self, config: ParserConfig, vocabulary_size: int) -> None:
        super().__init__()
        self._min_cost_weight = config.min_cost_weight
        state_size = 2 * config.hidden_size
        self.text_encoder = BiLSTMEncoder(
            vocabulary_size,
            config.embedding_size,
            config.hidden_size,
            dropout=config.encoder_dropout,
        )
        feature_count = SYMBOL_FEATURE_COUNT * len(SYMBOL_IDS) + FLAG_COMBINATION_COUNT
        self.feature_embedding = nn.Embedding(feature_count, state_size)
        self.scorer = nn.Sequential(
            Dropout(config.scorer_dropout),
            nn.Linear(state_size, state_size),
            nn.ReLU(),
            nn.Linear(state_size, 1),
        )
        self.cost_weight = nn.Parameter(torch.ones(()))
        nn.init.normal_(self.feature_embedding.weight, std=config.feature_init_std)

    def forward(self, inputs: ParserInputs) -> Tensor:
        """Return (batch, candidates) unnormalised scores for `inputs`."""
        token_states = self.text_encoder(inputs.token_ids).flatten(0, 1)
        cue_states = token_states.index_select(0, inputs.token_indices)
        features = self.feature_embedding(inputs.feature_ids).sum(dim=1)
        decision_scores = self.scorer(cue_states * (1 + features) + features)[:, 0].float()
        cost_scores = -inputs.costs.flatten() * self.cost_weight.clamp(min=self._min_cost_weight)
        scores = cost_scores.index_add(
            0, inputs.candidate_indices, decision_scores.index_select(0, inputs.decision_indices)
        )
        return scores.view_as(inputs.costs)


class Parser(nn.Module):
    """An ensemble, sized by `config`, that ranks programs for sentences over `vocabulary`."""

    def __init__(self, config: ParserConfig, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self._word_dropout = config.word_dropout
        self._entry_ids = {entry: index for index, entry in enumerate(vocabulary)}
        self.members = nn.ModuleList(
            _EnsembleMember(config, len(vocabulary)) for _ in range(config.member_count)
        )

    def forward(self, inputs: ParserInputs) -> Tensor:
        """Return (members, batch, candidates) log-probabilities for `inputs` on the host."""
        device = next(self.parameters()).device
        inputs = ParserInputs(*(move_to_device(tensor, device) for tensor in inputs))
        return torch.stack([member(inputs) for member in self.members]).log_softmax(dim=-1)

    def collate_batch(
        self, batch: Sequence[ParseCandidates], rng: np.random.Generator | None = None
    ) -> ParserInputs:
        """Return the inputs for `batch`, on the host; `rng` enables word dropout."""
        max_token_count = max(len(candidates.tokens) for candidates in batch)
        max_candidate_count = max(map(len, batch))
        token_ids = np.zeros((len(batch), max_token_count), int)
        costs = np.full((len(batch), max_candidate_count), _PADDING_COST)
        token_indices, candidate_indices, decision_indices = [], [], []
        decision_count = 0
        for row, candidates in enumerate(batch):
            table, counts = candidates.decisions.table, candidates.decisions.counts
            token_ids[row, : len(candidates.tokens)] = self._encode_tokens(candidates, rng)
            costs[row, : len(candidates)] = np.subtract(candidates.costs, candidates.costs[0])
            token_indices.append(row * max_token_count + candidates.cue_positions[table[:, 0]])
            candidate_indices.append(row * max_candidate_count + counts.row)
            decision_indices.append(decision_count + counts.col)
            decision_count += len(table)
        features = np.concatenate([candidates.decisions.table[:, 1:] for candidates in batch])
        # Each feature has its own block of rows in the embedding.
        feature_offsets = len(SYMBOL_IDS) * np.arange(SYMBOL_FEATURE_COUNT + 1)

        def convert_indices(indices: Array) -> Tensor:
            return torch.from_numpy(indices).long()

        return ParserInputs(
            token_ids=convert_indices(token_ids),
            token_indices=convert_indices(np.concatenate(token_indices)),
            feature_ids=convert_indices(features + feature_offsets),
            candidate_indices=convert_indices(np.concatenate(candidate_indices)),
            decision_indices=convert_indices(np.concatenate(decision_indices)),
            costs=torch.from_numpy(costs).float(),
        )

    def _encode_tokens(
        self, candidates: ParseCandidates, rng: np.random.Generator | None
    ) -> list[int]:
        """Return the word ids of `candidates`, or class ids where unknown or dropped by `rng`."""
        tokens = candidates.tokens
        keep_mask = rng.random(len(tokens)) > self._word_dropout if rng else [True] * len(tokens)
        return [
            (self._entry_ids.get(get_word_entry(token)) if keep_word else None)
            or self._entry_ids.get(get_class_entry(token), _FALLBACK_ID)
            for token, keep_word in zip(tokens, keep_mask, strict=True)
        ]
