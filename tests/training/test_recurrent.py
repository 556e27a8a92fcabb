import pytest
import torch

from streetlore.training.recurrent import EpisodicLSTM


@pytest.mark.parametrize("is_stepwise", [False, True])
def test_episodic_lstm_matches_a_cell_whose_state_is_zeroed_at_episode_starts(is_stepwise):
    torch.manual_seed(0)
    lstm, cell = EpisodicLSTM(3, 4, is_stepwise=is_stepwise), torch.nn.LSTMCell(3, 4)
    cell.load_state_dict({key[5:-3]: tensor for key, tensor in lstm.state_dict().items()})
    inputs, is_first = torch.randn(12, 5, 3), torch.rand(12, 5) < 0.1
    initial_state = torch.randn(5, 8)

    outputs, final_state = lstm(inputs, is_first, initial_state)

    state = initial_state.chunk(2, dim=1)
    for input_t, is_first_t, output_t in zip(inputs, is_first, outputs, strict=True):
        state = cell(input_t, tuple(torch.where(is_first_t[:, None], 0, part) for part in state))
        torch.testing.assert_close(output_t, state[0])
    torch.testing.assert_close(final_state, torch.cat(state, dim=1))
