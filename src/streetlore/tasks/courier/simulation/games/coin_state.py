"""The coins of a batch of episodes, shared by the coin games and the courier game."""

import numpy as np

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.tasks.courier.simulation.games.rules import CoinRules
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph

_ROUNDING_TOLERANCE = 1e-9  # In floating point, 0.29 * 100 is just below 29.


class CoinState:
    """The uncollected coins in each of `env_count` environments.

    Attributes:
        initial_count: The number of coins at the start of an episode.
        remaining_counts: (B,) the number of uncollected coins.
    """

    def __init__(self, graph: NavigationGraph, env_count: int, rules: CoinRules) -> None:
        self._playable_nodes = graph.playable_nodes
        self._coin_reward = rules.coin_reward
        self._has_coin = np.zeros((env_count, len(graph.world)), bool)
        self.initial_count = int(rules.coin_share * len(graph.playable_nodes) + _ROUNDING_TOLERANCE)
        self.remaining_counts = np.zeros(env_count, np.int64)

    def get_mutable_arrays(self) -> dict[str, Array]:
        """Return the arrays that hold the coins' state, by name. They are not copied."""
        return {"has_coin": self._has_coin, "remaining_coin_counts": self.remaining_counts}

    def reset_coins(self, env_index: int, rng: np.random.Generator) -> None:
        """Put the coins of environment `env_index` on nodes that are sampled with `rng`."""
        coin_nodes = rng.choice(self._playable_nodes, self.initial_count, replace=False)
        self._has_coin[env_index] = False
        self._has_coin[env_index, coin_nodes] = True
        self.remaining_counts[env_index] = self.initial_count

    def collect_coins(self, nodes: IntArray, is_active: BoolArray, rewards: FloatArray) -> None:
        """Remove the coins at `nodes` where `is_active`, and add their value to `rewards`."""
        env_indices = np.flatnonzero(self._has_coin[np.arange(len(nodes)), nodes] & is_active)
        self._has_coin[env_indices, nodes[env_indices]] = False
        self.remaining_counts[env_indices] -= 1
        rewards[env_indices] += self._coin_reward

    def list_coin_nodes(self, env_index: int) -> list[int]:
        """Return the nodes that hold a coin in environment `env_index`."""
        return list(np.flatnonzero(self._has_coin[env_index]).tolist())
