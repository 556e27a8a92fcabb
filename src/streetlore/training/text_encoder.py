"""A bidirectional LSTM encoder of token ids."""

import torch
from torch import Tensor, nn

from streetlore.training.noise import Dropout
from streetlore.training.tokenizer import PAD_ID


class BiLSTMEncoder(nn.Module):
    """An embedding followed by bidirectional LSTM layers. Padding does not affect the outputs.

    Args:
        vocabulary_size: The number of token ids.
        embedding_size: The length of a token's embedding.
        hidden_size: The state size of each direction.
        layer_count: The number of bidirectional layers.
        dropout: The dropout probability on each layer's input.
    """

    def __init__(
        self,
        vocabulary_size: int,
        embedding_size: int,
        hidden_size: int,
        layer_count: int = 1,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, embedding_size)
        self.dropout = Dropout(dropout)
        input_sizes = [embedding_size, *[2 * hidden_size] * (layer_count - 1)]
        self.forward_lstms = nn.ModuleList(
            nn.LSTM(input_size, hidden_size, batch_first=True) for input_size in input_sizes
        )
        self.backward_lstms = nn.ModuleList(
            nn.LSTM(input_size, hidden_size, batch_first=True) for input_size in input_sizes
        )

    def forward(self, token_ids: Tensor) -> Tensor:
        """Return (batch, length, 2 * hidden_size) states for (batch, length) `token_ids`."""
        # Each sequence is reversed within its own length. A packed sequence would give the same
        # result, but cannot use the fused CPU kernel.
        positions = torch.arange(token_ids.shape[1], device=token_ids.device)
        lengths = (token_ids != PAD_ID).sum(1, keepdim=True)
        reversed_indices = (
            torch.arange(len(token_ids), device=token_ids.device)[:, None],
            torch.where(positions < lengths, lengths - 1 - positions, positions),
        )
        states: Tensor = self.embedding(token_ids)
        for forward_lstm, backward_lstm in zip(
            self.forward_lstms, self.backward_lstms, strict=True
        ):
            states = self.dropout(states)
            forward_states, _ = forward_lstm(states)
            backward_states, _ = backward_lstm(states[reversed_indices])
            states = torch.cat([forward_states, backward_states[reversed_indices]], dim=-1)
        return states


def average_token_states(states: Tensor, token_ids: Tensor) -> Tensor:
    """Return (batch, size) the mean of (batch, length, size) `states` over non-pad `token_ids`."""
    valid_mask = (token_ids != PAD_ID)[..., None]
    return (states * valid_mask).sum(dim=1) / valid_mask.sum(dim=1)
