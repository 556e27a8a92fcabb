"""The structured arrays that the kernels work on, and the kernels that need no movement rules."""

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.core.jit import kernel
from streetlore.world.graph import StreetGraph

# Values of an agent's `end_reason`, which is 0 while its episode is running.
TERMINATED = 1
TRUNCATED = 2

_STEP_COST = 0.2  # VALAN's.

AGENT_DTYPE = np.dtype(
    [
        ("heading_deg", "f8"),
        ("travel_heading_deg", "f8"),  # Of the last link followed, or the start heading.
        ("heading_change_deg", "f8"),  # Caused by the last step.
        ("node", "i4"),
        ("previous_node", "i4"),  # The node that the last action left, or -1 after a turn.
        ("route_index", "i4"),
        ("reference_index", "i4"),  # Index of `node` in the reference path, or -1 once off it.
        ("action_count", "i4"),
        ("move_count", "i4"),
        ("end_reason", "i1"),
        ("is_blocked", "?"),  # The last action had no effect because of a dead end.
        ("is_forward_forced", "?"),  # The next action is forward, whichever is requested.
    ],
    align=True,
)
_NODE_DTYPE = np.dtype([("first_link", "i4"), ("link_count", "i4")])
_LINK_DTYPE = np.dtype([("heading_deg", "f8"), ("target", "i4"), ("target_link_count", "i4")])


class PackedGraph:
    """A street `graph` as structured arrays, so that a step reads few cache lines.

    Attributes:
        nodes: (N,) `_NODE_DTYPE` records.
        links: (L,) `_LINK_DTYPE` records, grouped by source node, with headings in [0, 360).
    """

    def __init__(self, graph: StreetGraph) -> None:
        self.nodes = np.empty(len(graph), _NODE_DTYPE)
        self.nodes["first_link"] = graph.link_offsets[:-1]
        self.nodes["link_count"] = np.diff(graph.link_offsets)
        self.links = np.empty(len(graph.targets), _LINK_DTYPE)
        self.links["heading_deg"] = graph.headings_deg % 360
        self.links["target"] = graph.targets
        self.links["target_link_count"] = self.nodes["link_count"][graph.targets]


@kernel
def reset_agents(
    agents: Array,
    agent_indices: IntArray,
    initial_states: Array,
    route_indices: IntArray,
    paths: IntArray,
) -> None:
    """Set `agents[agent_indices]` to `initial_states[route_indices]`, and restart their `paths`."""
    for index, agent_index in enumerate(agent_indices):
        agents[agent_index] = initial_states[route_indices[index]]
        paths[agent_index, 0] = agents[agent_index]["node"]


@kernel
def observe_agents(agents: Array, nodes: Array) -> tuple[IntArray, FloatArray]:
    """Read the observations of `agents` that both action spaces have.

    Returns:
        (B,) link counts of their `nodes`, and (B,) heading changes divided by 180 degrees.
    """
    link_counts = np.empty(len(agents), np.int64)
    heading_changes = np.empty(len(agents), np.float32)
    for index, agent in enumerate(agents):
        link_counts[index] = nodes[agent["node"]]["link_count"]
        heading_changes[index] = agent["heading_change_deg"] / 180
    return link_counts, heading_changes


@kernel
def compute_rewards(
    agents: Array, distance_fields: Array, goal_indices: IntArray, goal_distances: IntArray
) -> tuple[Array, Array, Array]:
    """Compute VALAN's rewards for the last step.

    Args:
        agents: (B,) `AGENT_DTYPE` records.
        distance_fields: (goals, N) distance in links from each node to each goal.
        goal_indices: (routes,) each route's row of `distance_fields`.
        goal_distances: (B,) each agent's distance to its goal before the step; updated in place.

    Returns:
        (B,) rewards, route indices and end reasons. The last two are copied in the same pass,
        which is faster than reading strided fields with NumPy.
    """
    rewards = np.zeros(len(agents))
    route_indices = np.empty(len(agents), np.int64)
    end_reasons = np.empty(len(agents), np.int8)
    for index, agent in enumerate(agents):
        route_indices[index] = agent["route_index"]
        end_reasons[index] = agent["end_reason"]
        previous_distance = goal_distances[index]
        goal_distances[index] = distance_fields[goal_indices[agent["route_index"]], agent["node"]]
        if agent["end_reason"] == TERMINATED:
            rewards[index] = -1 if previous_distance else 1
        elif agent["action_count"] and not agent["is_blocked"]:
            rewards[index] = previous_distance - goal_distances[index] - _STEP_COST
    return rewards, route_indices, end_reasons
