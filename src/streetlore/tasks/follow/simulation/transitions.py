"""Kernels that apply actions under Touchdown's and VELMA's rules, and compute gold actions.

Ties between headings go to the link that the graph's file lists first. In all functions, `agents`,
`nodes` and `links` are the structured arrays of `state.py`, and `agent` and `node` are elements.
"""

# ruff: noqa: FBT001, FBT003  # Numba kernels take no keyword-only parameters.

from typing import Any

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.core.jit import fast_kernel, kernel, prange, threaded_kernel
from streetlore.tasks.follow.simulation.rules import (
    FORWARD,
    LEFT,
    LINK_SLOT_COUNT,
    ORAR_TEACHER,
    RIGHT,
    STOP,
    STOP_SLOT,
    TURN_AROUND,
    VALAN_TEACHER,
    VELMA_TEACHER,
)
from streetlore.tasks.follow.simulation.state import TERMINATED, TRUNCATED

AGENTS_PER_CHUNK = 512  # Fewer agents are stepped before a second thread has started.
_UNBOUNDED_DEG = 999.0  # Exceeds every angle.
_TIE_BREAK_DEG = 1e-9
_Record = Any  # One element of a structured array.


@fast_kernel
def _wrap_angle_deg(angle_deg: float) -> float:
    """Wrap `angle_deg`, which must be within 540 degrees of 0, into (-180, 180]."""
    if angle_deg > 180:
        return angle_deg - 360
    return angle_deg + 360 if angle_deg <= -180 else angle_deg


@fast_kernel
def _find_nearest_link(node: _Record, links: Array, heading_deg: float) -> int:
    """Return the link of `node` whose heading is nearest to `heading_deg`, or -1 if it has none."""
    best_link, min_offset_deg = -1, _UNBOUNDED_DEG
    for link in range(node["first_link"], node["first_link"] + node["link_count"]):
        offset_deg = abs(_wrap_angle_deg(links[link]["heading_deg"] - heading_deg))
        if offset_deg < min_offset_deg:
            best_link, min_offset_deg = link, offset_deg
    return best_link


@fast_kernel
def _rotate_to_next_link(
    node: _Record, links: Array, heading_deg: float, direction: int, excluded_target: int
) -> float:
    """Return the first link heading after `heading_deg`, skipping links to `excluded_target`.

    `direction` is 1 for clockwise and -1 for anticlockwise.
    """
    best_heading_deg, min_offset_deg = heading_deg, _UNBOUNDED_DEG
    for link in range(node["first_link"], node["first_link"] + node["link_count"]):
        offset_deg = direction * (links[link]["heading_deg"] - heading_deg)
        offset_deg += 360 * (offset_deg < 0)
        if 0 < offset_deg < min_offset_deg and links[link]["target"] != excluded_target:
            best_heading_deg, min_offset_deg = links[link]["heading_deg"], offset_deg
    return best_heading_deg


@fast_kernel
def _find_median_link(node: _Record, links: Array, heading_deg: float, previous_node: int) -> int:
    """Return the median link by angle from `heading_deg`, skipping that to `previous_node`.

    Of two median links, the straighter is returned.
    """
    first_link, stop_link = node["first_link"], node["first_link"] + node["link_count"]
    best_link, min_offset_deg = -1, _UNBOUNDED_DEG
    for link in range(first_link, stop_link):
        angle_deg = _wrap_angle_deg(links[link]["heading_deg"] - heading_deg)
        imbalance = 0  # Links to its left minus links to its right.
        for other_link in range(first_link, stop_link):
            if other_link != link and links[other_link]["target"] != previous_node:
                other_angle_deg = _wrap_angle_deg(links[other_link]["heading_deg"] - heading_deg)
                imbalance += 1 if other_angle_deg < angle_deg else -1
        offset_deg = abs(angle_deg) + _TIE_BREAK_DEG * imbalance
        is_median = links[link]["target"] != previous_node and abs(imbalance) <= 1
        if is_median and offset_deg < min_offset_deg:
            best_link, min_offset_deg = link, offset_deg
    return best_link


@fast_kernel
def _resolve_action(
    agent: _Record, action: int, node: _Record, links: Array, is_velma: bool
) -> tuple[int, float]:
    """Return the link that `action` follows (-1 for a turn), and the resulting heading."""
    heading_deg = agent["heading_deg"]
    forward_link = _find_nearest_link(node, links, heading_deg)
    if forward_link < 0:
        return -1, heading_deg
    if action == FORWARD and links[forward_link]["heading_deg"] == heading_deg:
        return forward_link, heading_deg
    if action == TURN_AROUND:
        reverse_link = _find_nearest_link(node, links, _wrap_angle_deg(heading_deg + 180))
        return -1, links[reverse_link]["heading_deg"]
    previous_node = agent["previous_node"] if is_velma and node["link_count"] > 2 else -1
    if previous_node >= 0:
        forward_link = _find_median_link(node, links, heading_deg, previous_node)
    if action == FORWARD:
        return forward_link if is_velma else -1, links[forward_link]["heading_deg"]
    direction = 1 if action == RIGHT else -1
    if previous_node >= 0 and node["link_count"] == 3:
        # The outer of the two onward links is the first that a rotation from behind reaches.
        behind_deg = heading_deg + 180 - 360 * (heading_deg >= 180) + _TIE_BREAK_DEG
        return -1, _rotate_to_next_link(node, links, behind_deg, -direction, previous_node)
    start_deg = links[forward_link]["heading_deg"] if previous_node >= 0 else heading_deg
    return -1, _rotate_to_next_link(node, links, start_deg, direction, previous_node)


@fast_kernel
def _apply_action(agent: _Record, action: int, nodes: Array, links: Array, is_velma: bool) -> None:
    """Update `agent` in place with one `action` of the action space `turns`."""
    node = nodes[agent["node"]]
    if agent["is_forward_forced"]:
        action = FORWARD
        agent["is_forward_forced"] = False
    elif is_velma and action != TURN_AROUND and node["link_count"] <= 2:
        action = STOP if action == STOP or node["link_count"] < 2 else FORWARD
    agent["action_count"] += 1
    agent["is_blocked"] = False
    if action == STOP:
        agent["end_reason"] = TERMINATED
        return
    link, heading_deg = _resolve_action(agent, action, node, links, is_velma)
    if not is_velma and (node["link_count"] if link < 0 else links[link]["target_link_count"]) < 2:
        agent["is_blocked"] = True
        return
    agent["previous_node"] = -1 if link < 0 else agent["node"]
    if link >= 0:
        agent["node"] = links[link]["target"]
        agent["travel_heading_deg"] = heading_deg
        agent["move_count"] += 1
        if not is_velma:
            nearest_link = _find_nearest_link(nodes[agent["node"]], links, heading_deg)
            heading_deg = links[nearest_link]["heading_deg"]
    agent["heading_deg"] = heading_deg


@fast_kernel
def _select_action_towards(
    agent: _Record, link: int, node: _Record, links: Array, teacher: int
) -> int:
    """Return the next action that `teacher` takes in order to follow `link` out of `node`."""
    target_deg, is_velma = links[link]["heading_deg"], teacher == VELMA_TEACHER
    if _resolve_action(agent, FORWARD, node, links, is_velma)[0] == link:
        return FORWARD
    if teacher == ORAR_TEACHER:
        return RIGHT if (target_deg - agent["heading_deg"]) % 360 < 180 else LEFT
    if is_velma and (
        node["link_count"] < 3
        or _resolve_action(agent, TURN_AROUND, node, links, True)[1] == target_deg
    ):
        return TURN_AROUND
    left_deg = _resolve_action(agent, LEFT, node, links, is_velma)[1]
    right_deg = _resolve_action(agent, RIGHT, node, links, is_velma)[1]
    if is_velma or target_deg in (left_deg, right_deg):
        left_error_deg = abs(_wrap_angle_deg(left_deg - target_deg))
        return LEFT if left_error_deg <= abs(_wrap_angle_deg(right_deg - target_deg)) else RIGHT
    is_second_right = _rotate_to_next_link(node, links, right_deg, 1, -1) == target_deg
    is_second_left = _rotate_to_next_link(node, links, left_deg, -1, -1) == target_deg
    return RIGHT if is_second_right and not is_second_left else LEFT


@fast_kernel
def _compute_link_slot(agent: _Record, link: int, node: _Record, links: Array) -> int:
    """Return how many links of `node` are nearer than `link` to the agent's travel heading."""
    travel_deg = agent["travel_heading_deg"]
    offset_deg = abs(_wrap_angle_deg(links[link]["heading_deg"] - travel_deg))
    slot = 0
    for other_link in range(node["first_link"], node["first_link"] + node["link_count"]):
        other_deg = abs(_wrap_angle_deg(links[other_link]["heading_deg"] - travel_deg))
        slot += other_deg < offset_deg or (other_deg == offset_deg and other_link < link)
    return slot


@kernel
def snap_headings(agents: Array, nodes: Array, links: Array) -> None:
    """Set the heading of each of `agents` to that of its nearest link."""
    for agent in agents:
        node = nodes[agent["node"]]
        if node["link_count"]:
            link = _find_nearest_link(node, links, agent["heading_deg"])
            agent["heading_deg"] = links[link]["heading_deg"]


@kernel
def step_agents(
    agents: Array,
    actions: IntArray,
    nodes: Array,
    links: Array,
    reference_paths: IntArray,
    paths: IntArray,
    is_velma: bool,
    has_link_actions: bool,
) -> None:
    """Apply one action to each agent whose episode is running.

    Args:
        agents: (B,) updated in place.
        actions: (B,) indices into `ACTION_NAMES`, or link slots.
        nodes: (N,) of a `PackedGraph`.
        links: (L,) likewise.
        reference_paths: (routes, longest + 1) each route's nodes, padded with -1.
        paths: (B, max_actions + 1) the node after each move; updated in place.
        is_velma: Whether VELMA's rules apply.
        has_link_actions: Whether `actions` are link slots. Each costs the turns that it needs.
    """
    max_actions = paths.shape[1] - 1
    for index in range(len(agents)):
        agent, action = agents[index], actions[index]
        if agent["end_reason"]:
            continue
        node = nodes[agent["node"]]
        previous_move_count, previous_heading_deg = agent["move_count"], agent["heading_deg"]
        target_link = -1
        if has_link_actions and action < LINK_SLOT_COUNT:
            for link in range(node["first_link"], node["first_link"] + node["link_count"]):
                is_selected = _compute_link_slot(agent, link, node, links) == action
                target_link = link if is_selected else target_link
        while True:
            if has_link_actions:
                teacher = VELMA_TEACHER if is_velma else VALAN_TEACHER
                action = (
                    STOP
                    if target_link < 0
                    else _select_action_towards(agent, target_link, node, links, teacher)
                )
            _apply_action(agent, action, nodes, links, is_velma)
            if not agent["end_reason"] and agent["action_count"] == max_actions:
                agent["end_reason"] = TRUNCATED
            has_moved = agent["move_count"] > previous_move_count
            if not has_link_actions or agent["end_reason"] or agent["is_blocked"] or has_moved:
                break
        agent["heading_change_deg"] = _wrap_angle_deg(agent["heading_deg"] - previous_heading_deg)
        if has_moved:
            paths[index, agent["move_count"]] = agent["node"]
            next_index = agent["reference_index"] + 1
            is_on_route = (
                next_index > 0
                and reference_paths[agent["route_index"], next_index] == agent["node"]
            )
            agent["reference_index"] = next_index if is_on_route else -1


@threaded_kernel
def step_agents_threaded(
    agents: Array,
    actions: IntArray,
    nodes: Array,
    links: Array,
    reference_paths: IntArray,
    paths: IntArray,
    is_velma: bool,
    has_link_actions: bool,
) -> None:
    """Call `step_agents` on chunks of `agents` in parallel."""
    for chunk_index in prange((len(agents) + AGENTS_PER_CHUNK - 1) // AGENTS_PER_CHUNK):
        chunk = slice(chunk_index * AGENTS_PER_CHUNK, (chunk_index + 1) * AGENTS_PER_CHUNK)
        step_agents(
            agents[chunk],
            actions[chunk],
            nodes,
            links,
            reference_paths,
            paths[chunk],
            is_velma,
            has_link_actions,
        )


@kernel
def compute_exit_angles_deg(agents: Array, nodes: Array, links: Array) -> FloatArray:
    """Compute the angle of each link at the nodes of `agents`.

    Returns:
        (B, LINK_SLOT_COUNT) degrees clockwise from the travel heading; 0 in unused slots.
    """
    angles_deg = np.zeros((len(agents), LINK_SLOT_COUNT), np.float32)
    for index, agent in enumerate(agents):
        node = nodes[agent["node"]]
        for link in range(node["first_link"], node["first_link"] + node["link_count"]):
            slot = _compute_link_slot(agent, link, node, links)
            if slot < LINK_SLOT_COUNT:
                angle_deg = links[link]["heading_deg"] - agent["travel_heading_deg"]
                angles_deg[index, slot] = _wrap_angle_deg(angle_deg)
    return angles_deg


@kernel
def compute_gold_actions(
    agents: Array,
    target_nodes: IntArray,
    nodes: Array,
    links: Array,
    teacher: int,
    is_velma: bool,
    has_link_actions: bool,
) -> IntArray:
    """Return the (B,) actions with which `teacher` leads `agents` to adjacent `target_nodes`.

    The action is stop where the target is not adjacent, or is a dead end that the rules forbid.
    """
    actions = np.full(len(agents), STOP_SLOT if has_link_actions else STOP)
    for index, agent in enumerate(agents):
        node = nodes[agent["node"]]
        for link in range(node["first_link"], node["first_link"] + node["link_count"]):
            is_allowed = is_velma or links[link]["target_link_count"] > 1
            if links[link]["target"] == target_nodes[index] and is_allowed:
                if has_link_actions:
                    actions[index] = min(_compute_link_slot(agent, link, node, links), STOP_SLOT)
                else:
                    actions[index] = _select_action_towards(agent, link, node, links, teacher)
    return actions
