from itertools import product

import pytest
import torch

from streetlore.tasks.courier.env import CourierVectorEnv
from streetlore.tasks.courier.models.encoder import ViewEncoder
from streetlore.tasks.courier.view_features import RolloutFeatureCache, ViewFeatureStore


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_preloaded_deduplicated_and_cached_features_match_direct_encoding(town, device):
    torch.manual_seed(0)
    agents, encoder = CourierVectorEnv(town).agents, ViewEncoder(256).to(device)
    states = torch.tensor([[5, 900, 5], [77, 900, 1279]], device=device)
    views = agents.render_states(states.flatten().cpu().numpy())
    expected = encoder(torch.from_numpy(views).to(device))
    for is_trainable, should_preload_views in product([True, False], repeat=2):
        store = ViewFeatureStore(
            agents, torch.device(device), should_preload_views=should_preload_views
        )

        actual = store.encode_states(encoder.requires_grad_(is_trainable), states)

        torch.testing.assert_close(actual.flatten(0, 1), expected, atol=1e-2, rtol=0)


@torch.no_grad()
def test_rollout_cache_encodes_each_view_once_for_each_update(town):
    encoder, view_counts = ViewEncoder(8), []
    encoder.register_forward_hook(lambda _, inputs, __: view_counts.append(len(inputs[0])))
    store = ViewFeatureStore(
        CourierVectorEnv(town).agents, torch.device("cpu"), should_preload_views=False
    )
    cache, states = RolloutFeatureCache(store, encoder), torch.tensor([[900, 5, 77]])

    cache.encode_states(torch.tensor([[5, 900, 5]]), 0)
    actual = cache.encode_states(states, 0)
    cache.encode_states(states, 1)

    assert view_counts == [2, 1, 3]
    torch.testing.assert_close(actual, store.encode_states(encoder, states), atol=1e-4, rtol=0)
