"""An LSTM whose state is cleared at the start of each episode."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class EpisodicLSTM(nn.Module):
    """One LSTM layer. Its recurrent state is (B, 2 * `hidden_size`): the output, then the cell.

    The fused kernel cannot clear part of a batch, so a sequence is split wherever an episode
    starts. If `is_stepwise`, it is split at every step, so that the host need not read the starts.
    """

    def __init__(self, input_size: int, hidden_size: int, *, is_stepwise: bool = False) -> None:
        super().__init__()
        self._is_stepwise = is_stepwise
        self.lstm = nn.LSTM(input_size, hidden_size)

    def forward(
        self, inputs: Tensor, episode_starts: Tensor, recurrent_state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Run the layer over a sequence.

        Args:
            inputs: (T, B, input_size).
            episode_starts: (T, B) true where the state is cleared before the input is read.
            recurrent_state: (B, 2 * hidden_size) from the previous call, or zeros.

        Returns:
            (T, B, hidden_size) outputs, and the recurrent state after the last of them.
        """
        hidden, cell = recurrent_state.chunk(2, dim=-1)
        starts = list(range(len(inputs)))
        if len(inputs) > 1 and not self._is_stepwise:
            starts[1:] = (episode_starts[1:].any(dim=1).nonzero()[:, 0] + 1).tolist()
        lengths = [stop - start for start, stop in pairwise([*starts, len(inputs)])]
        is_continuing = ~episode_starts[..., None]
        outputs = []
        # In full precision, because rounding errors would accumulate in the cell.
        with torch.autocast(inputs.device.type, enabled=False):
            for start, segment in zip(starts, torch.split(inputs.float(), lengths), strict=True):
                output, hidden, cell = self._run_segment(
                    segment, hidden * is_continuing[start], cell * is_continuing[start]
                )
                outputs.append(output)
        return torch.cat(outputs), torch.cat([hidden, cell], dim=-1)

    def continue_episodes(self, inputs: Tensor, recurrent_state: Tensor) -> tuple[Tensor, Tensor]:
        """Like `forward`, for `inputs` during which no `recurrent_state` is cleared."""
        hidden, cell = (state.contiguous() for state in recurrent_state.chunk(2, dim=-1))
        with torch.autocast(inputs.device.type, enabled=False):
            outputs, hidden, cell = self._run_segment(inputs.float(), hidden, cell)
        return outputs, torch.cat([hidden, cell], dim=-1)

    def _run_segment(
        self, inputs: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the outputs for `inputs`, and the updated `hidden` and `cell`."""
        if len(inputs) == 1:  # The fused kernel's set-up costs more than a single step.
            hidden, cell = torch.lstm_cell(inputs[0], (hidden, cell), *self.lstm.parameters())
            return hidden[None], hidden, cell
        output, (hidden, cell) = self.lstm(inputs, (hidden[None], cell[None]))
        return output, hidden[0], cell[0]
