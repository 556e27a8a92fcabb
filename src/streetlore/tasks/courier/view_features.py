"""Encoded views, looked up by state.

A view depends only on the state, so each distinct view of a batch is encoded once, and the features
of a frozen encoder are cached. The state only selects the view: no policy receives it.
"""

import torch
from torch import Tensor

from streetlore.tasks.courier.models.encoder import ViewEncoder
from streetlore.tasks.courier.simulation.agent_batch import AgentBatch

_CHUNK_SIZE = 1024  # States rendered and encoded at a time, which bounds peak memory.


class ViewFeatureStore:
    """The views of one city and their features, on `device`.

    Args:
        agents: Provides the graph and the camera.
        device: Where the encoder is.
        should_preload_views: Whether to render every playable view onto `device` at once. Encoding
            then has fixed shapes and never involves the host, but does not skip repeated views.
    """

    def __init__(
        self, agents: AgentBatch, device: torch.device, *, should_preload_views: bool
    ) -> None:
        self._agents = agents
        self._device = device
        self._state_count = len(agents.graph.successors)
        self._playable_states = torch.as_tensor(agents.graph.playable_states, device=device)
        self._preloaded_views: Tensor | None = None
        self._cached_features: Tensor | None = None
        self._is_cached = torch.zeros(self._state_count, dtype=torch.bool, device=device)
        self._is_cache_full = False
        if should_preload_views:
            shape = (self._state_count, agents.lens.height_px, agents.lens.width_px, 3)
            views = torch.empty(shape, dtype=torch.uint8, device=device)
            for states in self._playable_states.split(_CHUNK_SIZE):
                views[states] = self._get_views(states)
            self._preloaded_views = views

    def encode_states(self, encoder: ViewEncoder, states: Tensor) -> Tensor:
        """Return (..., feature_size) the features of the views from (...) `states`.

        Once `encoder` has been passed frozen, its weights must not change.
        """
        if encoder.is_frozen:
            return self._cache_features(encoder, states)[states]
        if self._preloaded_views is not None:
            features: Tensor = encoder(self._preloaded_views[states.flatten()])
        else:
            unique_states, inverse_indices = states.unique(return_inverse=True)
            features = encoder(self._get_views(unique_states))
            features = features.index_select(0, inverse_indices.flatten())
        return features.view(*states.shape, -1)

    def fill_cache(self, encoder: ViewEncoder) -> None:
        """Cache the features of the frozen `encoder` for every playable state."""
        self._cache_features(encoder, self._playable_states)
        self._is_cache_full = True

    def _cache_features(self, encoder: ViewEncoder, states: Tensor) -> Tensor:
        """Return the table of every state's features, with the rows of `states` filled in."""
        if self._cached_features is None:
            shape = (self._state_count, encoder.feature_size)
            self._cached_features = torch.empty(shape, device=self._device)
        if not self._is_cache_full and len(uncached_states := states[~self._is_cached[states]]):
            for chunk in uncached_states.unique().split(_CHUNK_SIZE):
                self._cached_features[chunk] = encoder(self._get_views(chunk)).float()
                self._is_cached[chunk] = True
        return self._cached_features

    def _get_views(self, states: Tensor) -> Tensor:
        """Return (B, height, width, 3) the views from (B,) `states`, on the device."""
        if self._preloaded_views is not None:
            return self._preloaded_views[states]
        return torch.from_numpy(self._agents.render_states(states.cpu().numpy())).to(self._device)


class RolloutFeatureCache:
    """The features that `encoder` gives the views in `store`, for as long as it does not change.

    An agent that turns or is blocked sees the same views again, so within one rollout this saves
    up to about a third of the encoding.
    """

    def __init__(self, store: ViewFeatureStore, encoder: ViewEncoder) -> None:
        self._store = store
        self._encoder = encoder
        self._update_count = -1
        self._features_by_state: dict[int, Tensor] = {}

    def encode_states(self, states: Tensor, update_count: int) -> Tensor:
        """Return (..., feature_size) for (...) `states`. A new `update_count` clears the cache."""
        if update_count != self._update_count:
            self._update_count, self._features_by_state = update_count, {}
        cached, state_list = self._features_by_state, states.flatten().tolist()
        if uncached_states := sorted(set(state_list) - cached.keys()):
            features = self._store.encode_states(self._encoder, states.new_tensor(uncached_states))
            cached.update(zip(uncached_states, features, strict=True))
        return torch.stack([cached[state] for state in state_list]).view(*states.shape, -1)
