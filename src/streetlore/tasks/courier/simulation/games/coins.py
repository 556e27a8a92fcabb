"""The coin game, and the exploration game, which terminates with the last coin."""

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.core.errors import InputError
from streetlore.tasks.courier.simulation.games.base import Game
from streetlore.tasks.courier.simulation.games.coin_state import CoinState
from streetlore.tasks.courier.simulation.games.rules import CoinRules
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph, sample_state


class CoinGame(Game):
    """Rewards each coin once. If `is_last_coin_terminal`, the last one ends the episode."""

    coin_state: CoinState

    def __init__(
        self,
        graph: NavigationGraph,
        env_count: int,
        rules: CoinRules,
        *,
        is_last_coin_terminal: bool,
    ) -> None:
        super().__init__(graph, env_count)
        self.coin_state = CoinState(graph, env_count, rules)
        self._is_last_coin_terminal = is_last_coin_terminal
        if not self.coin_state.initial_count:
            raise InputError(
                f"{graph.world.path}: coin_share {rules.coin_share} of {len(graph.playable_nodes)} "
                "linked panoramas is less than one coin. Raise coin_share."
            )

    def start_episode(self, env_index: int, state: int | None, goal: int | None) -> int:
        """Reset the coins, and return `state` or a random playable state. `goal` must be None."""
        if goal is not None:
            raise InputError("This game has no goal. Remove the reset option goal.")
        rng = self.rngs[env_index]
        self.coin_state.reset_coins(env_index, rng)
        return sample_state(self.graph.playable_nodes, rng) if state is None else state

    def compute_rewards(
        self, nodes: IntArray, is_active: BoolArray, rewards: FloatArray, terminated: BoolArray
    ) -> None:
        """Collect the coins at `nodes`, and fill in `rewards` and `terminated`."""
        self.coin_state.collect_coins(nodes, is_active, rewards)
        if self._is_last_coin_terminal:
            terminated[:] = is_active & (self.coin_state.remaining_counts == 0)

    def get_info(self) -> dict[str, Array]:
        """Return the number of uncollected coins, as `coins_left`."""
        return {"coins_left": self.coin_state.remaining_counts.copy()}
