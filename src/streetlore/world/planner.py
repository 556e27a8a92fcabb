"""The exact planner: breadth-first search backwards from a goal over (node, heading) states."""

from collections import OrderedDict

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.core.jit import kernel
from streetlore.world.transitions import HEADING_COUNT

UNREACHABLE = 65535  # The largest uint16, which is the type of a distance field.
_BYTES_PER_STATE = 2
_MAX_CACHE_BYTES = 256 * 2**20


class Planner:
    """Computes the fewest actions that bring an agent within `radius_m` of a goal node.

    Each goal costs one search and a distance field of two bytes per state. The most recently used
    fields are cached, up to 256 MB.

    Args:
        successors: (state_count, action_count) from `build_transition_table`.
        xyz_m: (N, 3) positions of the nodes.
        radius_m: A goal is reached strictly within this distance.

    Attributes:
        cache_capacity: The number of distance fields that are cached.
    """

    def __init__(self, successors: IntArray, xyz_m: FloatArray, radius_m: float) -> None:
        state_count, action_count = successors.shape
        self.successors = successors
        self.cache_capacity = max(1, _MAX_CACHE_BYTES // (_BYTES_PER_STATE * state_count))
        self._xyz_m = xyz_m
        self._radius_m = radius_m
        # The reversed transitions, in compressed sparse rows.
        order = np.argsort(successors.ravel(), kind="stable")
        self._predecessors = (order // action_count).astype(np.int32)
        self._offsets = np.searchsorted(successors.ravel()[order], np.arange(state_count + 1))
        self._cached_fields: OrderedDict[int, IntArray] = OrderedDict()

    def compute_distance_field(self, goal: int) -> IntArray:
        """Return (state_count,) the fewest actions from each state to `goal`, or `UNREACHABLE`."""
        is_at_goal = np.linalg.norm(self._xyz_m - self._xyz_m[goal], axis=1) < self._radius_m
        distances = np.where(np.repeat(is_at_goal, HEADING_COUNT), 0, UNREACHABLE).astype(np.uint16)
        _propagate_distances(self._offsets, self._predecessors, distances)
        return distances

    def get_distance_field(self, goal: int) -> IntArray:
        """Return the distance field of `goal`, from the cache if it was used recently."""
        distances = self._cached_fields.pop(goal, None)
        if distances is None:
            distances = self.compute_distance_field(goal)
        self._cached_fields[goal] = distances
        if len(self._cached_fields) > self.cache_capacity:
            self._cached_fields.popitem(last=False)
        return distances

    def count_remaining_actions(self, states: IntArray, goals: IntArray) -> IntArray:
        """Return (B, ...) the length of an optimal plan from (B, ...) `states` to (B,) `goals`."""
        rows = zip(goals.tolist(), states, strict=True)
        return np.array([self.get_distance_field(goal)[row] for goal, row in rows], np.int32)

    def compute_regrets(self, states: IntArray, goals: IntArray) -> IntArray:
        """Return (B, action_count) how much each action in `states` lengthens the plan to `goals`.

        An optimal action has a regret of zero.
        """
        remaining_counts = self.count_remaining_actions(self.successors[states], goals)
        return np.asarray(remaining_counts - remaining_counts.min(axis=-1, keepdims=True))

    def select_optimal_actions(self, states: IntArray, goals: IntArray) -> IntArray:
        """Return (B,) the first optimal action for each of `states` and `goals`."""
        return np.asarray(self.compute_regrets(states, goals).argmin(axis=-1))


@kernel
def _propagate_distances(offsets: Array, predecessors: Array, distances: Array) -> None:
    """Fill `distances` in place, by breadth-first search from the states where it is zero."""
    queue = np.empty(len(distances), np.int32)
    head = tail = 0
    for state in range(len(distances)):
        if distances[state] == 0:
            queue[tail] = state
            tail += 1
    while head < tail:
        state = queue[head]
        head += 1
        for index in range(offsets[state], offsets[state + 1]):
            predecessor = predecessors[index]
            if distances[predecessor] == UNREACHABLE:
                distances[predecessor] = min(distances[state] + 1, UNREACHABLE - 1)
                queue[tail] = predecessor
                tail += 1
