"""The lattice of well-typed programs for a sequence of cues, with the cost of each step.

The costs are prior knowledge, set by hand on the training sentences. The parser's scores are
corrections to them, so trained weights are valid only with these values.
"""

import math
from functools import cache

from streetlore.tasks.reason.language.programs import (
    BOX_SCOPES,
    END,
    RELATIONS,
    Stack,
    get_transitions,
)

NO_CUE = -1  # The cue index of an implicit symbol, which no word of the sentence denotes.
COST_MARGIN = 3.5  # Programs that cost this much more than the cheapest are pruned.
_IMPLICIT_SYMBOL_COSTS = {
    END: 0.0,
    "items": 0.0,
    "at_least": 0.2,
    "exactly": 0.2,
    "some": 1.2,
    "1": 1.8,
    "only": 2.0,
    "mix": 2.0,
    "boxes": 2.5,
    "3": 3.0,
    "2": 3.0,
}
_SCOPE_EXIT_COST = 1.5  # A sentence seldom continues outside the box that it describes.
_SYMBOL_RANK_COST = 0.4  # For each likelier symbol that the cue has.
_WEAK_CUE_COST = 0.6  # For using a cue that is free to skip, such as "the".
_MAX_STACK_DEPTH = 5
# A claim that starts with one of these has no content until it uses another cue.
_STRUCTURAL_SYMBOLS = (*BOX_SCOPES, "untrue", "only", "mix", "some", "none")
# The only parents that affect costs or constraints. Erasing the others merges equivalent states.
_PARENT_CLASSES = (
    dict.fromkeys(BOX_SCOPES, "boxes") | dict.fromkeys(RELATIONS, "on") | {"not": "not"}
)

# These are plain tuples because the search creates them in its inner loop.
Step = tuple[str, int]  # A symbol, and the index of the cue that denotes it or `NO_CUE`.
Cue = tuple[tuple[str, ...], float]  # A token's symbols and its skip cost.
State = tuple[int, Stack, bool]  # Cues consumed; pending arguments; whether the claim needs a cue.
Edge = tuple[float, Step, float, State]  # Minimum cost to finish; step; its cost; next state.


class Lattice:
    """All programs that consume `cues` in `order`, which is a permutation of their indices.

    Attributes:
        get_edges: Returns the edges from a state that can finish a program, the cheapest first.
    """

    def __init__(self, cues: tuple[Cue, ...], order: tuple[int, ...]) -> None:
        self._cues = [(index, *cues[index]) for index in order]
        self.get_edges = cache(self._compute_edges)

    def compute_remaining_cost(self, state: State) -> float:
        """Return the minimum cost of finishing a program from `state`."""
        if not state[1]:
            return sum(skip_cost for _, _, skip_cost in self._cues[state[0] :])
        return edges[0][0] if (edges := self.get_edges(state)) else math.inf

    def _compute_edges(self, state: State) -> list[Edge]:
        position, stack, needs_cue = state
        if not stack:
            return []
        transitions = _get_constrained_transitions(stack)
        is_inside_box = stack[-1] == ("claim*", "boxes") and position < len(self._cues)
        steps = []
        for symbol, default_cost in _IMPLICIT_SYMBOL_COSTS.items():
            # A list may not close, nor a box scope open, until the claim has used a cue.
            if symbol in transitions and not (needs_cue and symbol in (END, "boxes")):
                is_new_claim = stack[-1][0] == "claim*" and symbol != END
                cost = 0.0 if (symbol, stack[-1]) == ("1", ("number", "on")) else default_cost
                if is_inside_box and not is_new_claim:
                    cost += _SCOPE_EXIT_COST
                next_state = (position, transitions[symbol], needs_cue or is_new_claim)
                steps.append(((symbol, NO_CUE), cost, next_state))
        skipped_cost = 0.0
        remaining_cues = enumerate(self._cues[position:], start=position + 1)
        for next_position, (cue_index, symbols, skip_cost) in remaining_cues:
            for rank, symbol in enumerate(symbols):
                if symbol in transitions:
                    cost = skipped_cost + _SYMBOL_RANK_COST * rank
                    cost += _WEAK_CUE_COST * (skip_cost == 0)
                    next_state = (next_position, transitions[symbol], symbol in _STRUCTURAL_SYMBOLS)
                    steps.append(((symbol, cue_index), cost, next_state))
            skipped_cost += skip_cost
            if skipped_cost > 2 * COST_MARGIN:
                break
        edges = (
            (cost + self.compute_remaining_cost(next_state), step, cost, next_state)
            for step, cost, next_state in steps
        )
        return sorted(edge for edge in edges if edge[0] < math.inf)


@cache
def _get_constrained_transitions(stack: Stack) -> dict[str, Stack]:
    """Return the transitions from `stack` that stay shallow and nest no box scope in another."""
    forbidden = set(BOX_SCOPES) if any(parent == "boxes" for _, parent in stack) else set()
    if len(stack) > 1:
        forbidden.add("untrue")
    if stack[-1][1] == "not":
        forbidden |= {"not", "within"}
    if any(parent == "on" for _, parent in stack):
        forbidden |= {*RELATIONS, "within"}
    return {
        symbol: tuple((name, _PARENT_CLASSES.get(parent, "")) for name, parent in next_stack)
        for symbol, next_stack in get_transitions(stack).items()
        if symbol not in forbidden and len(next_stack) <= _MAX_STACK_DEPTH
    }
