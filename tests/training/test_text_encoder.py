import torch

from streetlore.training.text_encoder import BiLSTMEncoder, average_token_states
from streetlore.training.tokenizer import PAD_ID


def test_padding_changes_neither_token_states_nor_their_average():
    torch.manual_seed(0)
    encoder = BiLSTMEncoder(vocabulary_size=8, embedding_size=4, hidden_size=3, layer_count=2)
    token_ids = torch.tensor([[3, 4, 5]])
    padded_ids = torch.tensor([[3, 4, 5, PAD_ID, PAD_ID]])

    expected_states = encoder(token_ids)
    actual_states = encoder(padded_ids)

    torch.testing.assert_close(actual_states[:, :3], expected_states)
    torch.testing.assert_close(
        average_token_states(actual_states, padded_ids), expected_states.mean(dim=1)
    )
